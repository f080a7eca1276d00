// Writes and reads the log entries of a leaf's departure.
#include "capture/departure.h"

#include "capture/maintenance.h"
#include "capture/moved_columns.h"
#include "capture/toast_references.h"
#include "capture/trigger.h"
#include "capture/writer.h"
#include "pg/compat/ipc.h"
#include "pg/relation.h"

namespace dt {
namespace {

// Rows are logged unless they take this many times the space of those that stay.
constexpr double max_leaving_ratio = 3;

// The bytes of a Departure entry begin with this. The open transactions and the columns follow.
struct Header {
    Xid next_xid;
    int64 own_seq;
    uint32 open_xids;
    uint32 columns;
};

struct NamedColumn {
    NameData name;
    ColumnIdentity identity;
    BatchColumn stored;
};

struct Departure {
    Xid xid;
    int64 seq;
    Position position;           // has read the changes that were made before it
    Vector<NamedColumn> columns; // those that were captured
};

template <typename T>
void append_items(StringInfo out, std::span<const T> items)
{
    if (!items.empty())
        appendBinaryStringInfo(out, as<char>(items.data()), static_cast<int>(items.size_bytes()));
}

template <typename T>
Vector<T> take_items(std::string_view &bytes, size_t count)
{
    if (count * sizeof(T) > bytes.size())
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a change log is damaged"));
    Vector<T> items(count, {});
    for (T &item : items) {
        memcpy(&item, bytes.data(), sizeof(T));
        bytes.remove_prefix(sizeof(T));
    }
    return items;
}

void write_departure(Relation table, const Layout &layout)
{
    const Position position = current_position();
    const Header header = {position.next_xid, position.own_seq,
                           static_cast<uint32>(position.open_xids.size()),
                           static_cast<uint32>(layout.size())};
    const Vector<NamedColumn> columns = layout.map([&](const BatchColumn &stored) {
        const Form_pg_attribute column = TupleDescAttr(table->rd_att, stored.number - 1);
        return NamedColumn{column->attname, identity_of(*column), stored};
    });
    StringInfo bytes = makeStringInfo();
    appendStringInfoSpaces(bytes, VARHDRSZ);
    append_items<Header>(bytes, {&header, 1});
    append_items<Xid>(bytes, position.open_xids);
    append_items<NamedColumn>(bytes, columns);
    log_departure_entry(RelationGetRelid(table), Gap::Departure, bytes, 0);
}

Departure decode_departure(const LogEntry &entry)
{
    const bytea *stored = DatumGetByteaPP(entry.batch);
    std::string_view bytes = {VARDATA_ANY(stored), VARSIZE_ANY_EXHDR(stored)};
    const Header header = take_items<Header>(bytes, 1)[0];
    const Position position = {header.next_xid, take_items<Xid>(bytes, header.open_xids), entry.xid,
                               header.own_seq};
    return {entry.xid, entry.seq, position, take_items<NamedColumn>(bytes, header.columns)};
}

void write_departed_rows(Relation table, const Layout &layout)
{
    const Oid leaf = RelationGetRelid(table);
    StringInfo batch = makeStringInfo();
    StringInfo encoded = makeStringInfo();
    encode_header(batch, layout, table->rd_rel->relfilenode);
    const int header_bytes = batch->len;
    int rows = 0;
    bool is_whole = true;
    const auto flush = [&] {
        if (rows > 0)
            log_departure_entry(leaf, Gap::DepartedRows, batch, std::exchange(rows, 0));
        batch->len = header_bytes;
    };
    scan_leaf(leaf, GetActiveSnapshot(), [&](TupleTableSlot *row) {
        encoded->len = 0;
        is_whole = is_whole && encode_row(encoded, layout, row, -1, false, max_batch_row_bytes);
        if (!is_whole)
            return;
        if (batch->len + encoded->len > full_batch_bytes)
            flush();
        appendBinaryStringInfo(batch, encoded->data, encoded->len);
        rows++;
    });
    flush();
    // A departure with no contents says that rows are missing.
    batch->len = VARHDRSZ;
    if (!is_whole)
        log_departure_entry(leaf, Gap::Departure, batch, 0);
}

void log_leaf(Oid leaf)
{
    Relation table = table_open(leaf, NoLock);
    const Capture capture = find_capture(table);
    // A running statement may have written rows that it has yet to log.
    if (RelationIsPermanent(table) && capture.covers({}) && table->rd_refcnt == 1 &&
        !AfterTriggerPendingOnRel(leaf)) {
        const Layout layout = make_layout(table, capture.columns.filter([&](AttrNumber column) {
            return capture.covers({column});
        }));
        write_departure(table, layout);
        write_departed_rows(table, layout);
    }
    table_close(table, NoLock);
}

bool is_locked_exclusively(Oid relid)
{
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
    return holds_lock(tag, AccessExclusiveLock);
}

// It waits for no lock, and gives nothing for a table that it can't open at once.
std::optional<double> heap_bytes(Oid relid)
{
    if (!ConditionalLockRelationOid(relid, AccessShareLock))
        return std::nullopt;
    std::optional<double> bytes;
    if (get_rel_relkind(relid) == RELKIND_RELATION) {
        Relation table = table_open(relid, NoLock);
        bytes = static_cast<double>(table_relation_size(table, MAIN_FORKNUM));
        table_close(table, NoLock);
    }
    UnlockRelationOid(relid, AccessShareLock);
    return bytes;
}

// A statement locks all that it drops or truncates before it starts. So the tables that this
// transaction has locked exclusively are taken to be leaving too.
bool is_small_part_of(Oid source, const Vector<Oid> &leaves)
{
    Vector<Oid> staying = with_descendants(source);
    staying.extract([&](Oid relid) { return leaves.contains(relid); });
    double leaving_bytes = 0;
    for (Oid relid : leaves + staying.extract(is_locked_exclusively))
        leaving_bytes += heap_bytes(relid).value_or(0);
    if (leaving_bytes > static_cast<double>(max_log_bytes()))
        return false;
    double staying_bytes = 0;
    return staying.any([&](Oid relid) {
        const std::optional<double> bytes = heap_bytes(relid);
        staying_bytes += bytes.value_or(0);
        return bytes && staying_bytes * max_leaving_ratio >= leaving_bytes;
    });
}

// Those of the ancestors through which a dynamic table reads the changes of any of the leaves.
Vector<Oid> sources_over(const Vector<Oid> &leaves, const Vector<Oid> &ancestors)
{
    Vector<Oid> sources;
    if (ancestors.empty())
        return sources;
    for (const LogOffset &offset : load_all_offsets())
        if (ancestors.contains(offset.source.relid) && !offset.lost && !offset.is_lossless() &&
            offset.source.needs_rows() &&
            leaves.any([&](Oid leaf) { return known_signature(offset, leaf).has_value(); }))
            sources.add(offset.source.relid);
    return sources;
}

bool is_worth_logging(const Vector<Oid> &leaves, const Vector<Oid> &ancestors)
{
    return in_scratch_context([&] {
        return sources_over(leaves, ancestors).any([&](Oid source) {
            return is_small_part_of(source, leaves);
        });
    });
}

void scan_with_departures(const LogOffset &offset, Oid leaf, EntryVisitor visit)
{
    SnapshotData snapshot = with_own_writes(GetActiveSnapshot());
    scan_unread(leaf, offset.position, &snapshot, visit, Departures::Included);
}

// A leaf that came back may have left several times. Any departure will do that saw all that the
// consumer has read, since the changes before it, less the rows that it found, undo just the rows
// that the consumer had. A refresh under an old snapshot may have read its own later writes.
std::optional<Departure> find_departure(const LogOffset &offset, Oid leaf)
{
    std::optional<Departure> found;
    bool is_whole = true;
    scan_with_departures(offset, leaf, [&](const LogEntry &entry) {
        if (entry.gap != Gap::Departure)
            return true;
        is_whole = toast_raw_datum_size(entry.batch) > VARHDRSZ;
        if (is_whole && !found)
            if (const Departure departure = decode_departure(entry);
                departure.position.has_read(offset.position.own_xid, 0))
                found = departure;
        return is_whole;
    });
    return is_whole ? found : std::nullopt;
}

// Visits the unread entries from before the departure, and its rows as a batch like any other.
void scan_until(const Departure &departure, const LogOffset &offset, Oid leaf, EntryVisitor visit)
{
    bool is_within = false;
    scan_with_departures(offset, leaf, [&](LogEntry entry) {
        if (entry.gap == Gap::Departure)
            is_within = entry.xid == departure.xid && entry.seq == departure.seq;
        if (entry.gap == Gap::DepartedRows && is_within) {
            entry.gap = Gap::None;
            return visit(entry);
        }
        return entry.is_of_departure() || !departure.position.has_read(entry.xid, entry.seq) ||
               visit(entry);
    });
}

// The source's columns as the leaf had them, less any that it lacked.
Vector<NamedColumn> columns_for(const Source &source, const Departure &departure)
{
    Vector<NamedColumn> columns;
    for (AttrNumber number : source.columns)
        for (Text name = get_attname(source.relid, number, false);
             const NamedColumn &column : departure.columns)
            if (same_text(NameStr(column.name), name))
                columns.push_back(column);
    return columns;
}

Layout stored_layout(const Vector<NamedColumn> &columns)
{
    return columns.map([](const NamedColumn &column) { return column.stored; });
}

} // namespace

bool is_awaited_by_ancestors(Oid table, const Vector<Oid> &ancestors)
{
    return in_scratch_context(
        [&] { return !sources_over(with_descendants(table), ancestors).empty(); });
}

void log_departure(Oid table, const Vector<Oid> &ancestors)
{
    if (!is_awaited_by_ancestors(table, ancestors))
        return;
    LockRelationOid(table, AccessExclusiveLock);
    if (!relation_exists(table))
        return;
    const Vector<Oid> leaves = leaf_relations(table, AccessExclusiveLock).filter(is_capturable);
    if (!is_worth_logging(leaves, ancestors))
        return;
    with_latest_snapshot([&](Snapshot snapshot) {
        PushCopiedSnapshot(snapshot);
        flush_changes();
        for (Oid leaf : leaves)
            in_scratch_context([&] { log_leaf(leaf); });
        PopActiveSnapshot();
    });
}

// TRUNCATE holds open all that it empties, which spares us a search for each of their partitions.
bool is_truncation_worth_logging(Oid leaf)
{
    const auto is_emptied = [](Oid relid) {
        if (!is_locked_exclusively(relid))
            return false;
        Relation table = relation_open(relid, NoLock);
        const bool is_open = table->rd_refcnt > 1;
        relation_close(table, NoLock);
        return is_open;
    };
    Vector<Oid> ancestors = ancestors_of(leaf);
    ancestors.extract(is_emptied);
    return is_worth_logging({leaf}, ancestors);
}

Text measure_departure(const LogOffset &offset, const Source &source, Oid leaf, int64 &changes)
{
    const std::optional<Departure> departure =
        source.needs_rows() ? find_departure(offset, leaf) : std::nullopt;
    if (!departure)
        return describe_lost_partition(source.relid);
    const Vector<NamedColumn> columns = columns_for(source, *departure);
    const Vector<AttrNumber> numbers =
        columns.map([](const NamedColumn &column) { return column.stored.number; });
    bool is_whole =
        known_signature(offset, leaf) ==
        signature_of(columns.map([](const NamedColumn &column) { return column.identity; }));
    const auto scan = [&](EntryVisitor visit) { scan_until(*departure, offset, leaf, visit); };
    const Layout layout = stored_layout(columns);
    bool may_have_references = false; // the departed rows themselves have all their values
    scan([&](const LogEntry &entry) {
        changes += entry.changes;
        may_have_references |= departure->position.has_read(entry.xid, entry.seq);
        is_whole = is_whole && !entry.interrupts(numbers);
        return is_whole;
    });
    if (is_whole && may_have_references)
        is_whole = can_resolve_references(scan, layout, InvalidOid);
    return is_whole ? nullptr : describe_lost_partition(source.relid);
}

void read_departure(const LogOffset &offset, const Source &source, Oid leaf, ChangeVisitor visit)
{
    const std::optional<Departure> departure = find_departure(offset, leaf);
    if (!departure)
        elog(ERROR, "cannot read changes, because %s", describe_lost_partition(source.relid));
    const auto scan = [&](EntryVisitor each) { scan_until(*departure, offset, leaf, each); };
    read_entries(scan, stored_layout(columns_for(source, *departure)), InvalidOid,
                 unread_moves(offset, leaf), visit);
}

} // namespace dt
