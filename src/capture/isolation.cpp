#include "capture/isolation.h"

#include "capture/log.h"
#include "capture/trigger.h"
#include "capture/truncation.h"
#include "capture/unqueued.h"
#include "pg/relation.h"
#include "pg/storage.h"
#include "pg/trigger.h"

namespace dt {
namespace {

[[noreturn]] void fail_to_serialize(Oid relid, Text cause, Text hint = "Retry the transaction.")
{
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not serialize access to table \"%s\"", get_rel_name(relid)),
            errdetail("%s after this transaction took its snapshot.", cause), errhint("%s", hint));
}

// The catalog's rows with the OID in the index's first column, as the active snapshot has them.
template <typename Form>
Vector<const Form *> forms_at_snapshot(Oid catalog, Oid index, AttrNumber column, Oid value)
{
    SnapshotData snapshot = with_own_writes(GetActiveSnapshot());
    return scan_forms<Form>(catalog, index, {oid_equals(column, value)}, &snapshot);
}

// The leaves of the table as the snapshot has it, in OID order.
Vector<Oid> snapshot_leaves(Oid relid)
{
    Vector<Oid> tree = {relid};
    for (size_t i = 0; i < tree.size(); i++)
        if (const auto *form = find_form<FormData_pg_class>(RELOID, tree[i]);
            form && (form->relhassubclass || form->relkind == RELKIND_PARTITIONED_TABLE))
            for (const auto *link :
                 forms_at_snapshot<FormData_pg_inherits>(InheritsRelationId, InheritsParentIndexId,
                                                         Anum_pg_inherits_inhparent, tree[i]))
                if (!link->inhdetachpending)
                    tree.push_back(link->inhrelid);
    tree.extract(is_partitioned);
    std::ranges::sort(tree);
    // A table may inherit from two others in the tree.
    for (const Oid *end = std::unique(tree.begin(), tree.end()); tree.end() != end;)
        tree.pop_back();
    return tree;
}

void check_same_storage(Relation table)
{
    Oid seen = InvalidOid;
    for (const auto *form : forms_at_snapshot<FormData_pg_class>(
             RelationRelationId, ClassOidIndexId, Anum_pg_class_oid, RelationGetRelid(table)))
        // If this transaction updated the pg_class row, the scan returns the older version too.
        if (seen != table->rd_rel->relfilenode)
            seen = form->relfilenode;
    if (seen != table->rd_rel->relfilenode)
        fail_to_serialize(RelationGetRelid(table), "It was created, truncated or rewritten");
}

// Whether a consumer has yet to read the leaf's own rows, as a stream with initial rows has.
bool has_unread_rows(const Source &source, Oid leaf)
{
    return load_all_offsets().any([&](const LogOffset &offset) {
        return offset.source.relid == source.relid && !offset.lost && !offset.leaves.contains(leaf);
    });
}

void check_no_later_gap(const Leaf &leaf)
{
    with_latest_snapshot([&](Snapshot latest) {
        scan_unread(leaf.relid, current_position(), latest, [&](const LogEntry &entry) {
            if (entry.gap != Gap::Written &&
                (entry.interrupts(leaf.columns) || entry.interrupts({whole_values})))
                fail_to_serialize(leaf.relid, "It was altered, or its tracking began,");
            return true;
        });
    });
}

// Whether the snapshots see the same rows. The second sees all that has been committed.
bool same_rows(Oid leaf, Snapshot earlier, Snapshot later)
{
    int64 balance = 0;
    bool same = true;
    Relation table = table_open(leaf, NoLock);
    scan_leaf(leaf, earlier, [&](TupleTableSlot *) { balance++; });
    scan_leaf(leaf, later, [&](TupleTableSlot *row) {
        balance--;
        same = same && table_tuple_satisfies_snapshot(table, row, earlier);
    });
    table_close(table, NoLock);
    return same && balance == 0;
}

// Whether the later snapshot sees logged changes that the transaction's own does not.
bool has_later_changes(Oid leaf, Snapshot later)
{
    PushActiveSnapshot(GetTransactionSnapshot());
    const Position position = current_position();
    PopActiveSnapshot();
    bool found = false;
    scan_unread(leaf, position, later, [&](const LogEntry &entry) {
        found = entry.changes > 0;
        return !found;
    });
    return found;
}

// Fails if the source has had a change that is not MVCC-safe since the active snapshot.
void check_snapshot(const Source &source, const Vector<Leaf> &leaves)
{
    if (!std::ranges::equal(snapshot_leaves(source.relid), leaves, {}, {}, &Leaf::relid))
        fail_to_serialize(source.relid, "Its partitions changed");
    for (const Leaf &leaf : leaves) {
        Relation table = table_open(leaf.relid, NoLock);
        if (IsolationUsesXactSnapshot()) {
            check_same_storage(table);
            check_no_later_gap(leaf);
        } else if (may_have_newer_storage(leaf.relid, GetActiveSnapshot()) &&
                   has_unread_rows(source, leaf.relid)) {
            // A statement that reads a stream has its snapshot before it locks the source.
            check_same_storage(table);
        }
        table_close(table, NoLock);
    }
}

// Whether the catalog's row has the property, and got it after the active snapshot.
template <typename Form>
bool has_gained(HeapTuple row, Callback<bool(const Form *)> property,
                Callback<Vector<const Form *>()> earlier_rows)
{
    if (!row)
        return false;
    const bool is_recent = property(form_of<Form>(row)) && is_newer_than(row, GetActiveSnapshot());
    ReleaseSysCache(row);
    return is_recent && !earlier_rows().any(property);
}

// Only an index on some of these columns counts.
bool is_newly_unique(Oid index, const Vector<AttrNumber> &columns)
{
    return has_gained<FormData_pg_index>(
        SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index)),
        [&](const FormData_pg_index *form) {
            return form->indisunique && form->indisvalid &&
                   std::ranges::all_of(std::span(form->indkey.values, form->indnkeyatts),
                                       [&](AttrNumber key) { return columns.contains(key); });
        },
        [&] {
            return forms_at_snapshot<FormData_pg_index>(IndexRelationId, IndexRelidIndexId,
                                                        Anum_pg_index_indexrelid, index);
        });
}

bool is_newly_not_null(Oid relid, AttrNumber column)
{
    return has_gained<FormData_pg_attribute>(
        SearchSysCacheAttNum(relid, column),
        [&](const FormData_pg_attribute *form) {
            return form->attnum == column && form->attnotnull;
        },
        [&] {
            return forms_at_snapshot<FormData_pg_attribute>(
                AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid, relid);
        });
}

} // namespace

// A deferred constraint leaves pending triggers too, but then no statement has the table open or is
// in a trigger.
bool has_pending_rows(Oid leaf)
{
    Relation table = table_open(leaf, NoLock);
    const bool in_statement = table->rd_refcnt > 1 || trigger_depth() > 0;
    table_close(table, NoLock);
    return in_statement && (AfterTriggerPendingOnRel(leaf) || has_unfinished_statement(leaf) ||
                            is_being_truncated(leaf));
}

void check_no_pending_rows(Oid leaf)
{
    if (has_pending_rows(leaf))
        ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                errmsg("cannot read the changes of table \"%s\" while a statement is writing to it",
                       get_rel_name(leaf)),
                errhint("Refresh in a statement of its own."));
}

bool snapshot_sees_ancestor(Oid table, Oid ancestor)
{
    check_stack_depth();
    return table == ancestor ||
           forms_at_snapshot<FormData_pg_inherits>(InheritsRelationId, InheritsRelidSeqnoIndexId,
                                                   Anum_pg_inherits_inhrelid, table)
               .any([&](const FormData_pg_inherits *link) {
                   return snapshot_sees_ancestor(link->inhparent, ancestor);
               });
}

Vector<Leaf> lock_snapshot_leaves(const Source &source)
{
    Vector<Leaf> leaves = lock_leaves(source);
    const Vector<Oid> seen = snapshot_leaves(source.relid);
    leaves.extract([&](const Leaf &leaf) { return !std::ranges::binary_search(seen, leaf.relid); });
    check_snapshot(source, leaves);
    return leaves;
}

void check_readable(const Source &source, const Vector<Leaf> &leaves)
{
    for (const Leaf &leaf : leaves)
        check_no_pending_rows(leaf.relid);
    check_snapshot(source, leaves);
}

void check_not_swapped(Oid relid)
{
    if (!may_have_newer_storage(relid, GetActiveSnapshot()))
        return;
    SnapshotData ours = with_own_writes(GetActiveSnapshot());
    with_latest_snapshot([&](Snapshot latest) {
        if (!same_rows(relid, &ours, latest))
            fail_to_serialize(relid, "It was rewritten");
    });
}

void check_no_newer_constraints(const Source &source)
{
    Relation table = table_open(source.relid, AccessShareLock);
    const Vector<Oid> indexes = to_vector<Oid>(RelationGetIndexList(table));
    table_close(table, NoLock);
    if (indexes.any([&](Oid index) { return is_newly_unique(index, source.columns); }) ||
        source.columns.any([&](AttrNumber one) { return is_newly_not_null(source.relid, one); }))
        fail_to_serialize(source.relid, "It gained a unique index or a NOT NULL constraint");
}

void check_not_ahead(const LogOffset &offset)
{
    if (!current_position().has_read(offset.position.own_xid, 0))
        fail_to_serialize(offset.consumer, "It was refreshed");
}

bool has_missed_writes(Oid leaf)
{
    if (!IsolationUsesXactSnapshot() || !FirstSnapshotSet)
        return false;
    bool has_missed = false;
    SnapshotData ours = with_own_writes(GetTransactionSnapshot());
    with_latest_snapshot([&](Snapshot latest) {
        const bool none_ended = latest->xmax == ours.xmax && latest->xcnt == ours.xcnt;
        // Comparing rows is not enough: a logged write may have undone one that was not logged.
        has_missed =
            !none_ended && (has_later_changes(leaf, latest) || !same_rows(leaf, &ours, latest));
    });
    return has_missed;
}

void reject_missed_writes(Oid leaf)
{
    fail_to_serialize(leaf, "It was not yet tracked, and was written",
                      "Retry outside a transaction block, or lock the table first.");
}

} // namespace dt
