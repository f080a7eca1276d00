#include "streams/rows.h"

#include "capture/isolation.h"
#include "capture/tracking.h"
#include "capture/writer.h"
#include "catalog/query.h"
#include "engine/compiled_plan.h"
#include "pg/list.h"
#include "streams/consolidate.h"
#include "streams/own_log.h"

namespace dt {
namespace {

struct Entry {
    Oid stream;
    SubTransactionId subtransaction;
    MemoryContext context; // holds all of it
    bool is_valid = false;
    StreamRows rows;
    Xid moved_by = 0;              // the transaction that had last moved the offset
    std::optional<LogOffset> next; // the offset past these rows, unless nothing was logged
};

struct Interruption {
    Oid stream;
    SubTransactionId read_in;
    SubTransactionId lifted_in = InvalidSubTransactionId; // by replacing the stream
};

// Both are in TopTransactionContext.
Vector<Entry *> entries;
Vector<Interruption> interruptions;

void free_entry(Entry *entry)
{
    tuplestore_end(entry->rows.store);
    MemoryContextDelete(entry->context);
}

// An abort frees the memory and the files by itself.
void on_transaction(XactEvent event, void *)
{
    const Vector<Entry *> ended = std::exchange(entries, {});
    interruptions = {};
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
        std::ranges::for_each(ended, free_entry);
}

// The rows may include writes that are being undone, and the source is being unlocked.
void on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId, void *)
{
    if (event != SUBXACT_EVENT_ABORT_SUB)
        return;
    for (Entry *entry : entries)
        entry->is_valid = entry->is_valid && entry->subtransaction < id;
    for (Interruption &interruption : interruptions) {
        if (interruption.read_in >= id)
            interruption.stream = InvalidOid;
        if (interruption.lifted_in >= id)
            interruption.lifted_in = InvalidSubTransactionId;
    }
}

Entry *find_entry(Oid stream)
{
    for (Entry *entry : entries)
        if (entry->stream == stream && entry->is_valid)
            return entry;
    return nullptr;
}

Entry *add_entry(Oid stream)
{
    static bool is_registered;
    if (!std::exchange(is_registered, true)) {
        RegisterXactCallback(on_transaction, nullptr);
        RegisterSubXactCallback(on_subtransaction, nullptr);
    }
    for (size_t i = entries.size(); i-- > 0;)
        if (entries[i]->stream == stream) {
            Entry *old = std::exchange(entries[i], entries.back());
            entries.pop_back();
            free_entry(old);
        }

    MemoryContext context = make_context("dynamic_table stream", TopTransactionContext);
    Entry *entry = in_context(context, [&] {
        Entry *made = make<Entry>(stream, GetCurrentSubTransactionId(), context);
        ResourceOwner owner = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
        made->rows.store = tuplestore_begin_heap(false, false, work_mem);
        CurrentResourceOwner = owner;
        return made;
    });
    in_context(TopTransactionContext, [&] { entries.push_back(entry); });
    return entry;
}

[[noreturn]] void fail_to_serialize(Oid stream)
{
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not serialize access to stream \"%s\"", get_rel_name(stream)),
            errdetail("Another transaction has consumed the stream."),
            errhint("Retry the transaction."));
}

Vector<AttrNumber> primary_key(Oid relid)
{
    Vector<AttrNumber> columns;
    Oid constraint = InvalidOid;
    const Bitmapset *key = get_primary_key_attnos(relid, true, &constraint);
    for (int member = -1; (member = bms_next_member(key, member)) >= 0;)
        columns.push_back(member + FirstLowInvalidHeapAttributeNumber);
    return columns;
}

// The places of the key's columns in the stream, or none unless it has them all.
Vector<int> find_key(const Source &source)
{
    Vector<AttrNumber> key;
    // A dynamic table has no query, and so no key, while one of its own sources is missing.
    if (is_dynamic_table(source.relid) && OidIsValid(find_query_rule(source.relid)))
        key = engine::result_key(source.relid);
    if (key.empty())
        key = primary_key(source.relid);
    const Vector<int> places =
        key.map([&](AttrNumber column) { return source.columns.index_of(column); });
    return places.contains(-1) ? Vector<int>() : places;
}

// Fails if the stream is stale, and otherwise returns the number of unread changes.
int64 check_fresh(Oid stream, const StreamOffsets &offsets)
{
    int64 changes = 0;
    Vector<Leaf> attached = offsets.leaves;
    for (const Leaf &leaf :
         attached.extract([&](const Leaf &one) { return offsets.detaching.contains(one.relid); }))
        check_readable({leaf.relid, leaf.columns}, {leaf});
    check_readable(offsets.main.source, attached);
    if (Text gap = measure_unread(offsets, changes))
        reject_as_stale(stream, gap);
    return changes;
}

void check_row_type(const Entry &entry)
{
    if (!has_row_type(entry.stream, entry.rows.row_type))
        reject_as_stale(entry.stream, columns_differ);
}

void fill(Entry &entry, const StreamOffsets &offsets)
{
    const LogOffset &offset = offsets.main;
    const bool has_new_leaves =
        offsets.leaves.any([&](const Leaf &leaf) { return !known_signature(offset, leaf.relid); });
    if (check_fresh(entry.stream, offsets) == 0 && !has_new_leaves)
        return;
    check_row_type(entry);
    // So far the statement's snapshot has kept the new leaves' logs from being trimmed, but it ends
    // before the offset is committed.
    if (has_new_leaves && !XactReadOnly)
        hold_off_trimming();
    entry.moved_by = offset.position.own_xid;
    entry.next = offset_at_snapshot(entry.stream, offset.source, offsets.leaves);

    store_consolidated(
        entry.rows.row_type, find_key(offset.source),
        [&](ChangeVisitor visit) { read_unread(offsets, visit); }, entry.rows.store);
}

// Whether a consumer or DDL has moved the stream's offset since the active snapshot was taken.
bool is_ahead_of_snapshot(const StreamOffsets &offsets)
{
    const Position position = current_position();
    return own_log_is_ahead(offsets.main.consumer) ||
           (offsets.newcomers + Vector{offsets.main}).any([&](const LogOffset &offset) {
               return !position.has_read(offset.position.own_xid, 0);
           });
}

void read_rows(Entry &entry)
{
    flush_changes();
    const StreamOffsets offsets = open_stream_offsets(entry.stream);
    if (offsets.stale)
        reject_as_stale(entry.stream, offsets.stale);
    const Source &source = entry.rows.source = offsets.main.source;
    entry.rows.row_type = stream_row_type(source);

    // This statement can't see what the last consumer wrote, so it must not apply later changes on
    // top of that. It gets none, and they wait for the next consumer.
    if (is_ahead_of_snapshot(offsets)) {
        if (IsolationUsesXactSnapshot())
            fail_to_serialize(entry.stream);
        return;
    }
    if (XactReadOnly || is_tracked_for_stream(source))
        return fill(entry, offsets);

    // A partition came without capture. The snapshot must be younger than its tracking.
    check_fresh(entry.stream, offsets);
    require_tracking(source);
    PushActiveSnapshot(GetTransactionSnapshot());
    read_rows(entry);
    PopActiveSnapshot();
}

Entry &entry_of(Oid stream)
{
    Entry *entry = find_entry(stream);
    if (!entry) {
        entry = add_entry(stream);
        in_context(entry->context, [&] { read_rows(*entry); });
        entry->is_valid = true;
    }
    check_row_type(*entry);
    return *entry;
}

} // namespace

const StreamRows &read_stream(Oid stream)
{
    return entry_of(stream).rows;
}

std::optional<int64> count_rows_read(Oid stream)
{
    const Entry *entry = find_entry(stream);
    return entry ? std::optional(tuplestore_tuple_count(entry->rows.store)) : std::nullopt;
}

void consume_stream(Oid stream)
{
    check_uninterrupted(stream);
    open_stream_offsets(stream); // DDL locks the source before the offsets, and so must we
    lock_offsets(stream);
    const Entry &entry = entry_of(stream);
    if (!entry.next)
        return;
    const StreamOffsets offsets = open_stream_offsets(stream);
    if (offsets.stale)
        reject_as_stale(stream, offsets.stale);

    const Xid own_xid = U64FromFullTransactionId(GetTopFullTransactionId());
    if (const Xid mover = offsets.main.position.own_xid;
        mover != entry.moved_by && mover != own_xid) {
        if (tuplestore_tuple_count(entry.rows.store) > 0)
            fail_to_serialize(stream);
        return;
    }
    move_offset(offsets, *entry.next);
}

void forget_rows_read(Oid stream)
{
    interrupt_read(stream);
    for (Interruption &interruption : interruptions)
        if (interruption.stream == stream && !interruption.lifted_in)
            interruption.lifted_in = GetCurrentSubTransactionId();
}

void interrupt_read(Oid stream)
{
    Entry *entry = find_entry(stream);
    if (!entry)
        return;
    check_stream_not_in_use(stream); // the next read frees the rows
    entry->is_valid = false;
    in_context(TopTransactionContext, [&] {
        interruptions.push_back({stream, entry->subtransaction});
    });
}

void check_uninterrupted(Oid stream)
{
    if (interruptions.any(
            [&](const Interruption &one) { return one.stream == stream && !one.lifted_in; }))
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot consume stream \"%s\" after altering its source", get_rel_name(stream)),
            errdetail("This transaction read the stream earlier, and those rows have changed."),
            errhint("Finish consuming the stream before the DDL, or first read it afterwards."));
}

} // namespace dt
