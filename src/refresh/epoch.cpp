// Checks that an epoch's snapshot is still fit for a refresh. It is older than the refresh's locks,
// and catalogs are always read as they are now, so any DDL in between must be looked for.
#include "refresh/epoch.h"

#include "capture/leaf.h"
#include "capture/position.h"
#include "capture/trigger.h"
#include "pg/relation.h"
#include "refresh/run_steps.h"
#include "runtime/horizon.h"

namespace dt {
namespace {

// Where a catalog keeps its rows about a relation.
struct RelationCatalog {
    Oid catalog;
    Oid index;
    AttrNumber column;
};

constexpr RelationCatalog indexes = {IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid};
constexpr RelationCatalog triggers = {TriggerRelationId, TriggerRelidNameIndexId,
                                      Anum_pg_trigger_tgrelid};
constexpr RelationCatalog relation_catalogs[] = {
    {RelationRelationId, ClassOidIndexId, Anum_pg_class_oid},
    {AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid},
    {InheritsRelationId, InheritsParentIndexId, Anum_pg_inherits_inhparent},
    {RewriteRelationId, RewriteRelRulenameIndexId, Anum_pg_rewrite_ev_class},
    {PolicyRelationId, PolicyPolrelidPolnameIndexId, Anum_pg_policy_polrelid},
    indexes,
    triggers,
};

Vector<HeapTuple> rows_about(Oid relid, const RelationCatalog &where, Snapshot snapshot)
{
    return scan_catalog(where.catalog, where.index, {oid_equals(where.column, relid)}, snapshot);
}

// Of an input's triggers only those of capture matter. The others change with each new frozen row.
bool was_altered(Oid relid, bool is_input)
{
    SnapshotData earlier = with_own_writes(GetActiveSnapshot());
    bool differs = false;
    with_latest_snapshot([&](Snapshot latest) {
        differs = std::ranges::any_of(relation_catalogs, [&](const RelationCatalog &where) {
            const auto versions = [&](Snapshot snapshot) {
                Vector<uint64> places;
                for (HeapTuple row : rows_about(relid, where, snapshot))
                    if (!is_input || where.catalog != triggers.catalog ||
                        form_of<FormData_pg_trigger>(row)->tgisinternal)
                        places.push_back(itemptr_encode(&row->t_self));
                return places;
            };
            return versions(&earlier) != versions(latest);
        });
    });
    return differs;
}

bool has_had_ddl(const EpochView &epoch)
{
    return !epoch.database_stamp || epoch.database_stamp != database_activity();
}

void check_not_altered(const Vector<Oid> &relations, bool are_inputs)
{
    for (Oid relid : relations)
        if (in_scratch_context([&] { return was_altered(relid, are_inputs); }))
            abandon_epoch(format("Relation \"{}\" was altered or truncated", get_rel_name(relid)));
}

// The tables and views that the steps read, and do not refresh.
Vector<Oid> relations_read_by(const Vector<Step> &steps)
{
    Vector<Oid> relations;
    for (const Step &step : steps) {
        const TableInputs &inputs = step.inputs;
        for (Oid relid : step.node->inputs + inputs.assessment.relations + inputs.function_inputs)
            if (std::ranges::find(steps, relid, &Step::relid) == steps.end())
                relations.add(relid);
    }
    return relations;
}

Vector<Oid> with_partitions(const Vector<Oid> &relations)
{
    Vector<Oid> all;
    for (Oid relid : relations)
        all.append(with_descendants(relid));
    return all;
}

Vector<Oid> scheduled_upstream(const Vector<Step> &steps)
{
    Vector<Oid> tables;
    for (const Step &step : steps)
        for (Oid relid : step.node->upstream)
            if (const PipelineNode *input = find_node(relid);
                input && !is_manual(input->definition.options) &&
                std::ranges::find(steps, relid, &Step::relid) == steps.end())
                tables.add(relid);
    return tables;
}

// Such steps can do without the epoch's snapshot, as long as nothing upstream has moved on.
bool read_only(const Vector<Step> &steps, const Vector<Oid> &upstream)
{
    return steps.all([](const Step &step) { return step.inputs.can_skip; }) &&
           relations_read_by(steps).all([&](Oid relid) {
               return upstream.contains(relid) || get_rel_relkind(relid) == RELKIND_VIEW;
           });
}

// A capture that this transaction completed has waited for writers whose rows are neither in the
// log nor visible to the epoch's snapshot.
void check_no_capture_completed(const Vector<Step> &steps)
{
    if (!TransactionIdIsValid(GetTopTransactionIdIfAny()))
        return;
    const Vector<Oid> inputs = relations_read_by(steps);
    for (const Step &step : steps)
        for (const Source &source : step.inputs.assessment.sources)
            if (inputs.contains(source.relid) && lock_leaves(source).any([](const Leaf &leaf) {
                    return is_changing_capture(leaf.relid) && leaf_signature(leaf) != 0;
                }))
                abandon_epoch(
                    format("The tracking of table \"{}\" began", get_rel_name(source.relid)));
}

// PostgreSQL lets only a parallel worker take another transaction's now().
void set_transaction_start(TimestampTz time)
{
    const int number = std::exchange(ParallelWorkerNumber, 0);
    SetParallelStartTimestamps(time, GetCurrentStatementStartTimestamp());
    ParallelWorkerNumber = number;
}

} // namespace

uint64 refresh_digest(Oid relid, int64 refresh_id)
{
    return hash_bytes_uint32_extended(relid, refresh_id);
}

void abandon_epoch(Text cause)
{
    ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
            errmsg("could not read all inputs at one instant"),
            errdetail("%s after the pipeline's refresh began.", cause));
}

void check_tables_are_in_epoch(const EpochView &epoch, const Vector<Step> &steps)
{
    if (!renew_xmin())
        abandon_epoch("The snapshot was lost");
    epoch.snapshot.push();
    for (const Step &step : steps) {
        LastRefresh seen = load_last_refresh(step.relid(), GetActiveSnapshot());
        if (std::memcmp(&seen.location, &step.last.location, sizeof(seen.location)) != 0)
            abandon_epoch(format("Table {} was refreshed", step.node->name));
        if (has_had_ddl(epoch))
            check_not_altered(with_descendants(step.relid()), false);
    }
    PopActiveSnapshot();
}

void enter_epoch(const EpochView &epoch, const Vector<Step> &steps)
{
    const Vector<Oid> upstream = scheduled_upstream(steps);
    if (epoch.is_complete)
        epoch.snapshot.push();
    else if (read_only(steps, upstream))
        PushCopiedSnapshot(GetTransactionSnapshot());
    else
        abandon_epoch("Too many transactions committed");

    uint64 digest = 0;
    for (Oid relid : upstream)
        digest += refresh_digest(relid, load_last_refresh(relid, GetActiveSnapshot()).refresh_id);
    if (digest != epoch.upstream_digest)
        abandon_epoch("An upstream table was refreshed or altered");
    if (has_had_ddl(epoch))
        check_not_altered(with_partitions(relations_read_by(steps)), true);
    check_no_capture_completed(steps);
    set_transaction_start(epoch.instant);
}

// CREATE INDEX CONCURRENTLY waits for the transactions whose snapshots are too old for the index.
// It can't wait for a snapshot that is between two transactions, and it may commit at any time.
void check_epoch_indexes(const EpochView &epoch, const Vector<Step> &steps)
{
    if (!has_had_ddl(epoch))
        return;
    for (Oid relid : with_partitions(relations_read_by(steps) +
                                     steps.map([](const Step &step) { return step.relid(); })))
        for (HeapTuple row : rows_about(relid, indexes, GetActiveSnapshot())) {
            const auto *then = form_of<FormData_pg_index>(row);
            const auto *now = find_form<FormData_pg_index>(INDEXRELID, then->indexrelid);
            if (!then->indisvalid && now && now->indisvalid)
                abandon_epoch(format("Table \"{}\" got an index", get_rel_name(relid)));
        }
}

} // namespace dt
