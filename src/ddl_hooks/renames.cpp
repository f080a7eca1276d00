// Records a new version of each dynamic table that a rename or a change of owner affects.
#include "ddl_hooks/renames.h"

#include "catalog/definition.h"
#include "catalog/graph.h"
#include "catalog/lookup.h"
#include "catalog/versions.h"
#include "commands/table/rename.h"
#include "evolution/table_changed.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "streams/stream.h"
#include "tasks/state.h"

namespace dt {
namespace {

// Runs a statement that may rename the relation, or move it.
void handle_relation_rename(const RangeVar *name, const Utility &utility, Proceed proceed)
{
    const Oid relid = RangeVarGetRelid(name, NoLock, true);
    proceed(utility);
    CommandCounterIncrement();
    if (!OidIsValid(relid) || !has_extension())
        return;
    record_versions((consumers_of(relid) + Vector{relid}).filter(is_dynamic_table));
    if (is_stream(relid))
        unfollow_stream(relid);
}

// Runs a statement that may give the tables another owner, and so other rights.
void handle_owner_change(const Vector<Oid> &tables, const Utility &utility, Proceed proceed)
{
    const Vector<Oid> owners = tables.map(relation_owner);
    proceed(utility);
    CommandCounterIncrement();
    for (size_t i = 0; i < tables.size(); i++) {
        if (relation_owner(tables[i]) == owners[i] || !relation_exists(tables[i]))
            continue;
        record_versions({tables[i]});
        table_changed(tables[i], false);
    }
}

bool changes_owner(const AlterTableStmt *statement)
{
    return to_vector<AlterTableCmd>(statement->cmds).any([](const AlterTableCmd *step) {
        return step->subtype == AT_ChangeOwner;
    });
}

} // namespace

void handle_renames(const Utility &utility, Proceed proceed)
{
    if (const auto *rename = utility.statement_if<RenameStmt>(T_RenameStmt)) {
        if (rename->relation && rename->renameType != OBJECT_COLUMN)
            return handle_relation_rename(rename->relation, utility, proceed);
        proceed(utility);
        if (rename->renameType == OBJECT_SCHEMA) {
            CommandCounterIncrement();
            record_versions(list_dynamic_tables());
        }
        return;
    }
    if (const auto *move = utility.statement_if<AlterObjectSchemaStmt>(T_AlterObjectSchemaStmt))
        if (move->relation)
            return handle_relation_rename(move->relation, utility, proceed);
    if (const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt))
        if (const Oid relid = changes_owner(alter) ? dynamic_table_named(alter->relation) : 0)
            return handle_owner_change({relid}, utility, proceed);
    if (utility.statement_if<ReassignOwnedStmt>(T_ReassignOwnedStmt))
        return handle_owner_change(list_dynamic_tables(), utility, proceed);
    proceed(utility);
}

void record_versions(const Vector<Oid> &tables)
{
    for (Oid relid : tables) {
        lock_definition(relid);
        if (is_dynamic_table(relid))
            record_version(relid);
    }
}

} // namespace dt
