// Routes DDL on sources to schema evolution and to change capture.
#include "ddl_hooks/sources.h"

#include "capture/alteration.h"
#include "catalog/graph.h"
#include "catalog/query.h"
#include "commands/context.h"
#include "ddl_hooks/change_tracking.h"
#include "evolution/rebind.h"
#include "evolution/renames.h"
#include "evolution/source_columns.h"

namespace dt {
namespace {

void alter_table(const AlterTableStmt *statement, const Utility &utility, Proceed proceed)
{
    propagate_column_changes(statement, [&] {
        if (!alter_change_tracking(statement, utility, proceed))
            proceed(utility);
        CommandCounterIncrement();
    });
    for (const AlterTableCmd *step : each<AlterTableCmd>(statement->cmds)) {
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
    // With IF NOT EXISTS the name may be that of an existing table, which we must not lock.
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
    mark_changed_stars(star_readers(view));
}

bool can_be_read(ObjectType type)
{
    return type == OBJECT_TABLE || type == OBJECT_VIEW || type == OBJECT_MATVIEW ||
           type == OBJECT_FOREIGN_TABLE;
}

} // namespace

void handle_sources(const Utility &utility, Proceed proceed)
{
    auto change = [&] { proceed(utility); };
    if (const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt)) {
        if ((can_be_read(alter->objtype) || alter->objtype == OBJECT_TYPE) &&
            may_affect_extension())
            return alter_table(alter, utility, proceed);
    } else if (const auto *create = utility.statement_if<CreateStmt>(T_CreateStmt)) {
        if (create->partbound && may_affect_extension())
            return create_partition(create, utility, proceed);
    } else if (const auto *view = utility.statement_if<ViewStmt>(T_ViewStmt)) {
        if (view->replace && may_affect_extension())
            return replace_view(view, utility, proceed);
    } else if (const auto *rename = utility.statement_if<RenameStmt>(T_RenameStmt)) {
        // PostgreSQL lets ALTER INDEX rename a relation of any kind.
        if ((can_be_read(rename->renameType) || rename->renameType == OBJECT_INDEX) &&
            may_affect_extension())
            return propagate_relation_rename(rename->relation, change);
        if ((rename->renameType == OBJECT_COLUMN || rename->renameType == OBJECT_ATTRIBUTE) &&
            may_affect_extension())
            return propagate_column_rename(rename, change);
        if (rename->renameType == OBJECT_SCHEMA && may_affect_extension())
            return propagate_schema_rename(rename, change);
    } else if (const auto *move =
                   utility.statement_if<AlterObjectSchemaStmt>(T_AlterObjectSchemaStmt)) {
        if (can_be_read(move->objectType) && may_affect_extension())
            return propagate_relation_rename(move->relation, change);
    }
    proceed(utility);
}

} // namespace dt
