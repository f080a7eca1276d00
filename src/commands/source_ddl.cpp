#include "commands/source_ddl.h"

#include "capture/activity.h"
#include "capture/alteration.h"
#include "catalog/graph.h"
#include "catalog/query.h"
#include "commands/context.h"
#include "commands/source_ddl_columns.h"
#include "commands/source_ddl_text.h"
#include "commands/source_ddl_tracking.h"
#include "pg/compat_sources.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "pg/spi.h"

namespace dt {
namespace {

using Steps = Vector<AlterTableCmd *>;

// A statement that may not write is left for PostgreSQL to refuse.
bool may_have_consumers()
{
    return !XactReadOnly && !IsInParallelMode() &&
           OidIsValid(get_extension_oid(extension_name, true));
}

// The relation and its descendants, to which changes of columns spread. Those of a composite type
// are the tables made OF it.
Vector<Oid> family_of(Oid relid)
{
    Vector<Oid> family = to_vector<Oid>(find_all_inheritors(relid, NoLock, nullptr));
    if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
        for (const ResultRow &table : catalog_query("SELECT oid FROM pg_class WHERE reloftype = $1",
                                                    {get_rel_type_id(relid)}))
            family.append(family_of(table.oid(0)));
    return family;
}

Vector<Oid> in_oid_order(const Vector<Oid> &relations)
{
    Vector<Oid> distinct;
    for (Oid relid : relations)
        distinct.add(relid);
    std::ranges::sort(distinct);
    return distinct;
}

Vector<Oid> column_readers(Oid relid, const Vector<Text> &columns)
{
    Vector<Oid> readers;
    for (Oid member : columns.empty() ? Vector<Oid>() : family_of(relid))
        for (Text column : columns)
            if (const AttrNumber number = get_attnum(member, column))
                readers.append(direct_readers(member, number).filter(is_dynamic_table));
    return in_oid_order(readers);
}

Vector<Oid> family_readers(Oid relid, Callback<Vector<Oid>(Oid)> readers_of)
{
    Vector<Oid> readers;
    for (Oid member : family_of(relid))
        readers.append(readers_of(member));
    return in_oid_order(readers);
}

Vector<Oid> dynamic_readers(Oid relid)
{
    return direct_readers(relid).filter(is_dynamic_table);
}

Vector<Text> columns_of(const Steps &steps, bool (*wanted)(AlterTableType))
{
    return steps.filter([&](AlterTableCmd *step) { return wanted(step->subtype); })
        .map([](AlterTableCmd *step) { return Text{step->name}; });
}

// What one ALTER TABLE means for dynamic tables.
struct Impact {
    Vector<Oid> released;  // read a column that is retyped
    Vector<Oid> widened;   // may gain columns
    Vector<Oid> respelled; // may have an alias list that shifts
};

Impact find_impact(Oid relid, const Steps &steps)
{
    auto has = [&](AlterTableType type) {
        return steps.any([&](AlterTableCmd *step) { return step->subtype == type; });
    };
    Impact impact;
    impact.released = column_readers(
        relid, columns_of(steps, [](AlterTableType type) { return type == AT_AlterColumnType; }));
    // PostgreSQL won't know what a released query reads.
    for (AlterTableCmd *step : steps)
        if (step->subtype == AT_DropColumn && step->behavior == DROP_RESTRICT)
            for (Oid reader : column_readers(relid, {step->name}))
                if (impact.released.contains(reader))
                    ereport(
                        ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                        errmsg("cannot drop column \"%s\" because dynamic table \"%s\" reads it",
                               step->name, get_rel_name(reader)),
                        errhint("Use DROP ... CASCADE to drop it all the same."));
    if (has(AT_AddColumn))
        impact.widened = family_readers(relid, [](Oid member) { return star_readers(member); });
    if (has(AT_DropColumn))
        impact.respelled =
            family_readers(relid, [](Oid member) { return dynamic_readers(member); });
    return impact;
}

// A refresh locks its tables in OID order, and then their sources. Doing the same, before the
// statement takes its own lock, avoids deadlocks with it.
void lock_with_consumers(const Vector<Oid> &tables)
{
    Vector<Oid> all = tables;
    for (size_t i = 0; i < all.size(); i++)
        for (Oid consumer : dynamic_readers(all[i]))
            all.add(consumer);
    for (Oid table : in_oid_order(all))
        lock_for_change(table);
}

void change_columns(const AlterTableStmt *typed, Callback<void()> change)
{
    AlterTableStmt *statement = copy_node(typed);
    const Steps steps = to_vector<AlterTableCmd>(statement->cmds);
    if (const Oid likely = AlterTableLookupRelation(statement, NoLock)) {
        const Impact impact = find_impact(likely, steps);
        lock_with_consumers(impact.released + impact.widened);
    }
    const Oid relid = AlterTableLookupRelation(statement, AlterTableGetLockLevel(statement->cmds));
    if (!OidIsValid(relid))
        return change();

    const Impact impact = find_impact(relid, steps);
    const Vector<Reading> readings = read_texts(impact.respelled);
    releasing_columns(impact.released, [&] {
        change();
        update_texts(readings);
    });
    for (Text column : columns_of(steps, rewrites_column))
        for (Oid member : family_of(relid))
            if (const AttrNumber number = get_attnum(member, column))
                note_unlogged_change(member, number);
    expand_stars(impact.widened);
}

void alter_table(const AlterTableStmt *statement, const Utility &utility, Proceed proceed)
{
    const Steps steps = to_vector<AlterTableCmd>(statement->cmds);
    auto run = [&] {
        note_database_change(); // DETACH CONCURRENTLY commits midway, and calls no other hook
        if (!alter_change_tracking(statement, utility, proceed))
            proceed(utility);
        CommandCounterIncrement();
    };
    auto changes_column = [](AlterTableCmd *step) {
        return step->subtype == AT_AddColumn || step->subtype == AT_DropColumn ||
               rewrites_column(step->subtype);
    };
    if (steps.any(changes_column))
        change_columns(statement, run);
    else
        run();

    for (const AlterTableCmd *step : steps) {
        if (step->subtype != AT_SetUnLogged && step->subtype != AT_AttachPartition)
            continue;
        const Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);
        if (OidIsValid(relid) && step->subtype == AT_SetUnLogged)
            note_unlogged_change(relid); // a crash would empty it
        else if (OidIsValid(relid) && statement->objtype == OBJECT_TABLE)
            track_new_partition(RangeVarGetRelid(as<PartitionCmd>(step->def)->name, NoLock, false));
    }
}

void create_partition(const CreateStmt *statement, const Utility &utility, Proceed proceed)
{
    // An older table of that name is not ours to lock.
    const Oid schema = RangeVarGetCreationNamespace(statement->relation);
    const bool existed = OidIsValid(get_relname_relid(statement->relation->relname, schema));
    proceed(utility);
    CommandCounterIncrement();
    if (const Oid relid = get_relname_relid(statement->relation->relname, schema);
        relid && !existed)
        track_new_partition(relid);
}

void replace_view(const ViewStmt *statement, const Utility &utility, Proceed proceed)
{
    const Oid view = RangeVarGetRelid(statement->view, NoLock, true);
    proceed(utility);
    CommandCounterIncrement();
    if (!OidIsValid(view))
        return;
    for (Oid consumer : consumers_of(view)) {
        check_no_cycle(consumer, stored_query(consumer));
        check_pipeline_depth(consumer, stored_query(consumer));
    }
    expand_stars(star_readers(view));
}

void keeping_texts(const Vector<Oid> &tables, Callback<void()> change)
{
    const Vector<Reading> readings = read_texts(tables);
    change();
    CommandCounterIncrement();
    update_texts(readings);
}

void announce(const Vector<Oid> &readers, Text object)
{
    for (Oid reader : readers)
        ereport(NOTICE, errmsg("dynamic table \"%s\" now reads %s", get_rel_name(reader), object));
}

// The relation, locked as the statement will lock it, or InvalidOid if no dynamic table names it.
Oid lock_if_read(const RangeVar *name, Vector<Oid> &readers, bool with_family)
{
    auto find_readers = [&](Oid relid) {
        return with_family ? family_readers(relid, [](Oid one) { return dynamic_readers(one); })
                           : dynamic_readers(relid);
    };
    Oid relid = RangeVarGetRelid(name, NoLock, true);
    if (!OidIsValid(relid) || find_readers(relid).empty())
        return InvalidOid;
    relid = RangeVarGetRelidExtended(name, AccessExclusiveLock, RVR_MISSING_OK,
                                     RangeVarCallbackOwnsRelation, nullptr);
    if (OidIsValid(relid))
        readers = find_readers(relid);
    return relid;
}

void rename_relation(const RangeVar *name, Callback<void()> change)
{
    Vector<Oid> readers;
    const Oid relid = lock_if_read(name, readers, false);
    keeping_texts(readers, change);
    if (OidIsValid(relid))
        announce(readers, qualified_name(relid));
}

void rename_column(const RenameStmt *statement, Callback<void()> change)
{
    Vector<Oid> readers;
    const Oid relid = lock_if_read(statement->relation, readers, true);
    keeping_texts(readers, change);
    if (OidIsValid(relid))
        announce(column_readers(relid, {statement->newname}),
                 format("column \"{}\" of {}", statement->newname, qualified_name(relid)));
}

void rename_schema(const RenameStmt *statement, Callback<void()> change)
{
    const Oid schema = get_namespace_oid(statement->subname, true);
    const Vector<Oid> readers = list_dynamic_tables().filter([&](Oid table) {
        return columns_used(table).any(
            [&](const ColumnUse &use) { return get_rel_namespace(use.relid) == schema; });
    });
    keeping_texts(readers, change);
    announce(readers, format("from schema \"{}\"", statement->newname));
}

bool can_be_read(ObjectType type)
{
    return type == OBJECT_TABLE || type == OBJECT_VIEW || type == OBJECT_MATVIEW ||
           type == OBJECT_FOREIGN_TABLE;
}

} // namespace

void follow_sources(const Utility &utility, Proceed proceed)
{
    auto change = [&] { proceed(utility); };
    if (const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt)) {
        if ((can_be_read(alter->objtype) || alter->objtype == OBJECT_TYPE) && may_have_consumers())
            return alter_table(alter, utility, proceed);
    } else if (const auto *create = utility.statement_if<CreateStmt>(T_CreateStmt)) {
        if (create->partbound && may_have_consumers())
            return create_partition(create, utility, proceed);
    } else if (const auto *view = utility.statement_if<ViewStmt>(T_ViewStmt)) {
        if (view->replace && may_have_consumers())
            return replace_view(view, utility, proceed);
    } else if (const auto *rename = utility.statement_if<RenameStmt>(T_RenameStmt)) {
        if (can_be_read(rename->renameType) && may_have_consumers())
            return rename_relation(rename->relation, change);
        if ((rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE) &&
            may_have_consumers())
            return rename_column(rename, change);
        if (rename->renameType == OBJECT_SCHEMA && may_have_consumers())
            return rename_schema(rename, change);
    } else if (const auto *move =
                   utility.statement_if<AlterObjectSchemaStmt>(T_AlterObjectSchemaStmt)) {
        if (can_be_read(move->objectType) && may_have_consumers())
            return rename_relation(move->relation, change);
    }
    proceed(utility);
}

} // namespace dt
