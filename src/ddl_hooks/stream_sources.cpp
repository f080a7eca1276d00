// Routes DDL on the sources of streams, so that no unread change is lost. Dynamic tables learn here
// too of the rows of a partition or child that leaves.
#include "ddl_hooks/stream_sources.h"

#include "capture/departure.h"
#include "capture/trigger.h"
#include "catalog/grants.h"
#include "evolution/stream_columns.h"
#include "pg/compat/ddl.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "pg/spi.h"
#include "streams/events.h"
#include "streams/offsets.h"
#include "streams/partitions.h"
#include "streams/source_locks.h"

namespace dt {
namespace {

using Steps = Vector<AlterTableCmd *>;
using Change = Callback<void()>;

Oid find_table(const RangeVar *name)
{
    return RangeVarGetRelid(name, NoLock, true);
}

// Other tables are left for PostgreSQL to refuse, before they are locked.
Vector<Oid> owned_tables(const Vector<RangeVar *> &names)
{
    return names.map(find_table).filter([](Oid relid) { return relid && is_owner(relid); });
}

bool has_step(const Steps &steps, const Vector<AlterTableType> &types)
{
    return steps.any([&](const AlterTableCmd *step) { return types.contains(step->subtype); });
}

// The streams that read the tables' rows and are not stale.
Vector<Oid> fresh_streams_over(const Vector<Oid> &tables)
{
    Vector<Oid> sources;
    for (Oid table : tables)
        sources.append(lineage_of(table));
    return streams_on(sources).filter([](Oid stream) {
        LockRelationOid(stream, AccessShareLock);
        return is_stream(stream) && !open_stream_offsets(stream).stale;
    });
}

// Runs a change that may give the tables rows whose changes can't be captured.
void keeping_trackable(const Vector<Oid> &tables, Change change)
{
    const Vector<Oid> streams = fresh_streams_over(tables);
    change();
    CommandCounterIncrement();
    for (Oid stream : streams)
        if (Text reason = open_stream_offsets(stream).stale)
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("cannot make a change that would cost stream \"%s\" its changes",
                           get_rel_name(stream)),
                    errdetail("The stream would be stale because %s.", reason),
                    errhint("Consume the stream and drop it first."));
}

// Switching capture off is the superuser's right, but should not pass unnoticed.
void switching_triggers(Oid relid, Change change)
{
    const Vector<Oid> streams = fresh_streams_over({relid});
    const bool was_intact = !streams.empty() && find_capture(relid).intact;
    change();
    CommandCounterIncrement();
    if (!was_intact || find_capture(relid).intact)
        return;
    for (Oid stream : streams)
        if (Text reason = measure_stream(stream).stale) {
            ereport(WARNING,
                    errmsg("stream \"%s\" is stale because %s", get_rel_name(stream), reason),
                    errhint("To keep the stream's changes, roll back, and use DISABLE TRIGGER USER "
                            "instead."));
            announce(stream_stale_event, stream, reason);
        }
}

ColumnChange describe_change(Oid relid, const Steps &steps, Text statement_text)
{
    ColumnChange change = {relid, {}, statement_text, DROP_CASCADE};
    for (const AlterTableCmd *step : steps) {
        if (step->subtype == AT_AlterColumnType)
            change.retyped.push_back({step->name, as<ColumnDef>(step->def)->raw_default});
        else if (rewrites_column(step->subtype))
            change.retyped.push_back({step->name, step->def});
        else if (step->subtype == AT_ColumnDefault)
            change.with_new_default.push_back(step->name);
        else if (step->subtype == AT_DropColumn && step->behavior != DROP_CASCADE)
            change.behavior = DROP_RESTRICT;
    }
    return change;
}

// ATTACH and DETACH are statements of one step.
void alter_partitions(Oid parent, const AlterTableCmd *step, Change change)
{
    const RangeVar *name = as<PartitionCmd>(step->def)->name;
    if (step->subtype == AT_AttachPartition) {
        keeping_trackable({parent}, change);
        return admit_partition(find_table(name));
    }
    change(); // which may commit midway
    CommandCounterIncrement();
    release_partition(find_table(name), lineage_of(parent));
    log_departure(find_table(name), lineage_of(parent));
}

void alter_table(const AlterTableStmt *statement, Text statement_text, Change change)
{
    const Steps steps = to_vector<AlterTableCmd>(statement->cmds);
    const bool retypes =
        steps.any([](const AlterTableCmd *step) { return rewrites_column(step->subtype); });
    if (AlterTableGetLockLevel(statement->cmds) == AccessExclusiveLock)
        lock_with_streams(owned_tables({statement->relation}), retypes);
    const Oid relid = AlterTableLookupRelation(copy_node(statement), NoLock);
    if (!OidIsValid(relid))
        return change();
    if (has_step(steps, {AT_AttachPartition, AT_DetachPartition, AT_DetachPartitionFinalize}))
        return is_partitioned(relid) ? alter_partitions(relid, steps[0], change) : change();

    Vector<Oid> at_risk; // of becoming untrackable
    for (const AlterTableCmd *step : steps) {
        if (step->subtype == AT_SetUnLogged)
            at_risk.push_back(relid);
        else if (step->subtype == AT_AddInherit)
            at_risk.append(owned_tables({as<RangeVar>(step->def)}));
    }
    const auto change_columns = [&] {
        if (retypes || has_step(steps, {AT_AddColumn, AT_DropColumn}))
            changing_columns(describe_change(relid, steps, statement_text), change);
        else
            change();
    };
    keeping_trackable(at_risk, [&] {
        if (has_step(steps, {AT_DisableTrig, AT_DisableTrigAll, AT_EnableReplicaTrig}))
            switching_triggers(relid, change_columns);
        else
            change_columns();
    });
    for (const AlterTableCmd *step : steps)
        if (step->subtype == AT_DropInherit)
            log_departure(relid, lineage_of(find_table(as<RangeVar>(step->def))));
}

void create_child(const CreateStmt *statement, Change change)
{
    const Vector<Oid> parents = owned_tables(to_vector<RangeVar>(statement->inhRelations));
    if (statement->partbound)
        lock_with_streams(parents);
    const Oid schema = RangeVarGetCreationNamespace(statement->relation);
    const Oid existing = get_relname_relid(statement->relation->relname, schema);
    keeping_trackable(parents, change);
    if (const Oid relid = get_relname_relid(statement->relation->relname, schema);
        relid != existing)
        admit_partition(relid);
}

bool may_drop(Oid relid)
{
    const Oid schema_owner = GetSysCacheOid1(NAMESPACEOID, Anum_pg_namespace_nspowner,
                                             ObjectIdGetDatum(get_rel_namespace(relid)));
    return relation_exists(relid) &&
           (is_owner(relid) || has_privs_of_role(GetUserId(), schema_owner));
}

// The partitions and partitioned tables in the schema or of the owner.
Vector<Oid> find_partition_trees(Oid schema, Oid owner)
{
    return catalog_query("SELECT oid FROM pg_class WHERE (relnamespace = $1 OR relowner = $2) "
                         "AND (relkind = 'p' OR relkind = 'r' AND relispartition)",
                         {schema, owner})
        .map([](const ResultRow &row) { return row.oid(0); });
}

// The tables that the statement will drop. They are found from the statement, because by the time
// the object access hook reports a table, its TOAST data is gone.
Vector<Oid> tables_to_drop(const Utility &utility)
{
    Vector<Oid> tables;
    if (const auto *owned = utility.statement_if<DropOwnedStmt>(T_DropOwnedStmt)) {
        for (const RoleSpec *role : each<RoleSpec>(owned->roles))
            tables.append(find_partition_trees(InvalidOid, get_rolespec_oid(role, false)));
    } else if (const auto *drop = utility.statement_if<DropStmt>(T_DropStmt)) {
        for (Node *name : each<Node>(drop->objects))
            if (drop->removeType == OBJECT_TABLE)
                tables.add(find_table(makeRangeVarFromNameList(as<List>(name))));
            else if (drop->removeType == OBJECT_SCHEMA && drop->behavior == DROP_CASCADE)
                tables.append(find_partition_trees(get_namespace_oid(strVal(name), true), 0));
    }
    return tables.filter(may_drop);
}

// All are locked before any is logged, since whether that pays depends on how much is leaving.
void log_departures(const Vector<Oid> &tables)
{
    const Vector<Oid> awaited = tables.filter(
        [](Oid table) { return is_awaited_by_ancestors(table, ancestors_of(table)); });
    for (Oid table : awaited) {
        // PostgreSQL locks a partition's parent first.
        if (const Vector<Oid> ancestors = ancestors_of(table);
            get_rel_relispartition(table) && !ancestors.empty())
            LockRelationOid(ancestors[0], AccessExclusiveLock);
        LockRelationOid(table, AccessExclusiveLock);
    }
    for (Oid table : awaited)
        log_departure(table, ancestors_of(table));
}

void drop_objects(const Utility &utility, bool cascades, Change change)
{
    // PostgreSQL locks a partition's parent too.
    Vector<Oid> parents;
    const Vector<Oid> likely = tables_to_drop(utility);
    for (Oid table : likely)
        if (const Vector<Oid> ancestors = ancestors_of(table); !ancestors.empty())
            parents.add(ancestors[0]);
    lock_with_streams(parents + likely);

    const Vector<Oid> tables = tables_to_drop(utility);
    const Vector<Oid> topmost = tables.filter([&](Oid table) {
        return !ancestors_of(table).any([&](Oid ancestor) { return tables.contains(ancestor); });
    });
    for (Oid table : topmost)
        release_partition(table, ancestors_of(table));
    log_departures(topmost);
    change();
    CommandCounterIncrement();
    if (cascades && OidIsValid(log_relation()))
        forget_dropped_columns();
}

void rename(const RenameStmt *statement, Change change)
{
    lock_with_streams(owned_tables({statement->relation}));
    const Vector<Oid> tables = owned_tables({statement->relation});
    if (!tables.empty() &&
        (statement->renameType == OBJECT_COLUMN || statement->renameType == OBJECT_ATTRIBUTE))
        renaming_column(tables[0], statement->newname, change);
    else
        change();
}

// The table that has the index, trigger, rule or policy, or null.
RangeVar *table_of_part(const DropStmt *statement, List *name)
{
    const ObjectType type = statement->removeType;
    if (type == OBJECT_TRIGGER || type == OBJECT_RULE || type == OBJECT_POLICY)
        return makeRangeVarFromNameList(list_truncate(list_copy(name), list_length(name) - 1));
    if (type != OBJECT_INDEX || statement->concurrent)
        return nullptr;
    const Oid table = IndexGetRelation(find_table(makeRangeVarFromNameList(name)), true);
    return relation_exists(table) ? range_var_of(table) : nullptr;
}

// The tables that a statement locks exclusively, without changing anything that matters to a
// stream.
Vector<RangeVar *> merely_locked(const Utility &utility)
{
    if (const auto *truncate = utility.statement_if<TruncateStmt>(T_TruncateStmt))
        return to_vector<RangeVar>(truncate->relations);
    if (const auto *lock = utility.statement_if<LockStmt>(T_LockStmt);
        lock && lock->mode == AccessExclusiveLock && !lock->nowait)
        return to_vector<RangeVar>(lock->relations);
    if (const auto *policy = utility.statement_if<CreatePolicyStmt>(T_CreatePolicyStmt))
        return {policy->table};
    if (const auto *policy = utility.statement_if<AlterPolicyStmt>(T_AlterPolicyStmt))
        return {policy->table};
    Vector<RangeVar *> tables;
    if (const auto *drop = utility.statement_if<DropStmt>(T_DropStmt))
        for (List *name : each<List>(drop->objects))
            if (RangeVar *table = table_of_part(drop, name))
                tables.push_back(table);
    return tables;
}

const CreateStmt *as_creation(const Utility &utility)
{
    const auto *foreign = utility.statement_if<CreateForeignTableStmt>(T_CreateForeignTableStmt);
    return foreign ? &foreign->base : utility.statement_if<CreateStmt>(T_CreateStmt);
}

} // namespace

void handle_stream_sources(const Utility &utility, Proceed proceed)
{
    const auto change = [&] { proceed(utility); };
    const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt);
    const auto *renaming = utility.statement_if<RenameStmt>(T_RenameStmt);
    const auto *drop = utility.statement_if<DropStmt>(T_DropStmt);
    const CreateStmt *create = as_creation(utility);
    if (const Vector<RangeVar *> names = merely_locked(utility);
        !names.empty() && may_affect_extension())
        lock_with_streams(owned_tables(names));
    if (alter && alter->objtype != OBJECT_INDEX && may_affect_extension())
        return alter_table(alter, utility.source, change);
    if (renaming && renaming->relation && may_affect_extension())
        return rename(renaming, change);
    if (create && create->inhRelations && may_affect_extension())
        return create_child(create, change);
    if ((drop || utility.statement_if<DropOwnedStmt>(T_DropOwnedStmt)) && may_affect_extension())
        return drop_objects(utility, !drop || drop->behavior == DROP_CASCADE, change);
    change();
}

void capture_upgraded_sources(const Utility &utility)
{
    // A stream and the attachment of a partition may come in either order.
    const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt);
    const auto *create = utility.statement_if<CreateForeignTableStmt>(T_CreateForeignTableStmt);
    if (!alter && !create)
        return;
    CommandCounterIncrement();
    const Oid relid = find_table(alter ? alter->relation : create->base.relation);
    Oid table = is_stream(relid) ? named_source(relid) : InvalidOid;
    if (alter && is_partitioned(relid) && !streams_on(lineage_of(relid)).empty())
        for (const AlterTableCmd *step : each<AlterTableCmd>(alter->cmds))
            if (step->subtype == AT_AttachPartition)
                table = find_table(as<PartitionCmd>(step->def)->name);
    if (!OidIsValid(table))
        return;
    LockRelationOid(table, ShareRowExclusiveLock);
    for (Oid leaf : leaf_relations(table, ShareRowExclusiveLock).filter(is_capturable))
        restore_capture(leaf, stored_columns(leaf));
}

} // namespace dt
