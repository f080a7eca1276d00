#include "capture/consumer_steps.h"

#include "capture/writer.h"
#include "pg/list.h"

namespace dt {

std::optional<uint64> known_signature(const LogOffset &offset, Oid leaf)
{
    const Oid *found = std::ranges::lower_bound(offset.leaves, leaf);
    if (found == offset.leaves.end() || *found != leaf)
        return std::nullopt;
    return offset.signatures[found - offset.leaves.begin()];
}

Text describe_lost_partition(Oid source)
{
    return format("table \"{}\" lost a partition", get_rel_name(source));
}

Layout layout_of(const Leaf &leaf)
{
    Relation table = table_open(leaf.relid, NoLock);
    Layout layout = make_layout(table, leaf.columns);
    table_close(table, NoLock);
    return layout;
}

Oid storage_of(const Leaf &leaf)
{
    Relation table = table_open(leaf.relid, NoLock);
    const Oid storage = table->rd_rel->relfilenode;
    table_close(table, NoLock);
    return storage;
}

void scan_changes(const LogOffset &offset, Oid log, EntryVisitor visit)
{
    SnapshotData snapshot = with_own_writes(GetActiveSnapshot());
    bool goes_on = true;
    scan_unread(log, offset.position, &snapshot,
                [&](const LogEntry &entry) { return goes_on = visit(entry); });
    if (goes_on)
        scan_unlogged(log, visit);
}

void read_entry(const LogEntry &entry, const Layout &layout, InitialValues initial,
                ChangeFilter filter, ChangeVisitor visit, std::span<const ColumnMove> moves,
                const ReferenceResolver *resolve)
{
    if (entry.gap != Gap::None)
        return;
    MemoryContext caller = CurrentMemoryContext;
    in_scratch_context([&] {
        decode_batch(
            entry.stored_batch(), layout, initial, filter,
            [&](const Datum *values, const bool *nulls, int weight) {
                in_context(caller, [&] { visit(values, nulls, weight); });
            },
            moves, resolve);
    });
}

void read_whole_leaf(const Leaf &leaf, ChangeVisitor visit)
{
    const Layout layout = layout_of(leaf);
    Datum *values = make_array<Datum>(layout.size());
    bool *nulls = make_array<bool>(layout.size());
    MemoryContext scratch = make_context("dynamic_table changes");
    SnapshotData snapshot = with_own_writes(GetActiveSnapshot());
    scan_leaf(leaf.relid, &snapshot, [&](TupleTableSlot *row) {
        for (size_t i = 0; i < layout.size(); i++) {
            values[i] = slot_getattr(row, layout[i].number, &nulls[i]);
            auto *value = as<varlena>(DatumGetPointer(values[i]));
            if (!nulls[i] && layout[i].length == -1 && VARATT_IS_EXTERNAL(value))
                values[i] = PointerGetDatum(
                    in_context(scratch, [&] { return detoast_external_attr(value); }));
        }
        visit(values, nulls, 1);
        MemoryContextReset(scratch);
    });
    MemoryContextDelete(scratch);
}

LogOffset offset_at_snapshot(Oid consumer, const Source &source, const Vector<Leaf> &leaves)
{
    return {.consumer = consumer,
            .source = source,
            .position = current_position(),
            .leaves = leaves.map([](const Leaf &leaf) { return leaf.relid; }),
            .signatures = leaves.map(leaf_signature)};
}

} // namespace dt
