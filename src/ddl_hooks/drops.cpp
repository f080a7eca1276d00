// Reacts to dropped guards, rules and state tables. A cascade drops objects in no order that we can
// rely on, the extension's own among them. So the access hook only takes notes, which are acted on
// once the statement is done.
#include "ddl_hooks/drops.h"

#include "catalog/function_inputs.h"
#include "catalog/grants.h"
#include "catalog/graph.h"
#include "catalog/guard.h"
#include "catalog/locks.h"
#include "catalog/query.h"
#include "commands/table/drop.h"
#include "ddl_hooks/state_tables.h"
#include "evolution/review.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "storage/state_table.h"
#include "trust/binding.h"

namespace dt {
namespace {

struct Loss {
    Oid relid;
    LastBinding query; // if the rule was lost; empty if the guard or a state table's column was
};

// The notes, in the transaction's memory. After a rollback to a savepoint, some may be of objects
// that still exist.
Vector<Loss> *losses = nullptr;

void note_loss(Oid relid, const Query *lost)
{
    const LastBinding query = lost ? trust::describe_binding(lost) : LastBinding();
    in_context(TopTransactionContext, [&] {
        if (!losses) {
            losses = make<Vector<Loss>>();
            MemoryContextRegisterResetCallback(
                TopTransactionContext,
                make<MemoryContextCallback>([](void *) { losses = nullptr; }));
        }
        losses->extract(
            [&](const Loss &old) { return old.relid == relid && old.query.sql && lost; });
        losses->push_back({relid,
                           {lost ? pstrdup(query.sql) : nullptr,
                            query.owners.map([](Text role) { return Text{pstrdup(role)}; })}});
    });
}

template <typename Form>
const Form *catalog_row(Oid catalog_id, AttrNumber oid_column, Oid object)
{
    Relation catalog = table_open(catalog_id, AccessShareLock);
    HeapTuple tuple = get_catalog_object_by_oid(catalog, oid_column, object);
    table_close(catalog, AccessShareLock);
    return tuple ? reinterpret_cast<const Form *>(GETSTRUCT(tuple)) : nullptr;
}

void act_on(const Loss &loss)
{
    if (is_state_table(loss.relid))
        return discard_state_with(loss.relid);
    if (!loss.query.sql)
        return release_table(loss.relid);
    if (!relation_exists(loss.relid) || !is_dynamic_table(loss.relid) ||
        OidIsValid(find_query_rule(loss.relid)) || !OidIsValid(find_guard(loss.relid)))
        return;
    update_definition(loss.relid, [&](Definition &definition) {
        definition.state = QueryState::Invalid;
        definition.last_binding = loss.query;
    });
    note_for_review(loss.relid);
}

// Locks the dynamic tables that the statement drops by name or with their schema, or whose source
// it drops by name. Objects that the user does not own are left for PostgreSQL to refuse.
void lock_tables_at_stake(const DropStmt *statement)
{
    Vector<Oid> tables;
    Vector<Oid> named;
    if (statement->removeType == OBJECT_TABLE || statement->removeType == OBJECT_VIEW) {
        for (List *name : each<List>(statement->objects)) {
            const Oid relid = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
            if (!OidIsValid(relid) || !is_owner(relid))
                continue;
            // PostgreSQL locks a partition's parent first.
            if (!get_rel_relispartition(relid))
                named.push_back(relid);
            if (is_dynamic_table(relid))
                tables.add(relid);
            else if (statement->behavior == DROP_CASCADE)
                tables.append(consumers_of(relid));
        }
    } else if (statement->removeType == OBJECT_SCHEMA && statement->behavior == DROP_CASCADE) {
        for (const String *name : each<String>(statement->objects))
            tables.append(list_dynamic_tables().filter([&](Oid relid) {
                return get_rel_namespace(relid) == get_namespace_oid(name->sval, true) &&
                       is_owner(relid);
            }));
    }
    if (!tables.empty())
        lock_out_pipelines(tables, claims_on(named, Access::Exclusive));
}

} // namespace

void note_drop(Oid catalog, Oid object, int column)
{
    if (catalog == RelationRelationId) {
        if (column && is_state_table(object))
            note_loss(object, nullptr);
        if (!column && get_rel_relkind(object) != RELKIND_INDEX)
            std::ranges::for_each(function_readers(object), note_for_review);
    } else if (catalog == TriggerRelationId) {
        const auto *trigger =
            catalog_row<FormData_pg_trigger>(catalog, Anum_pg_trigger_oid, object);
        if (trigger && same_text(NameStr(trigger->tgname), guard_name))
            note_loss(trigger->tgrelid, nullptr);
    } else if (catalog == RewriteRelationId) {
        const auto *rule = catalog_row<FormData_pg_rewrite>(catalog, Anum_pg_rewrite_oid, object);
        if (rule && same_text(NameStr(rule->rulename), query_rule_name) &&
            is_dynamic_table(rule->ev_class))
            if (const Query *query = stored_query(rule->ev_class))
                note_loss(rule->ev_class, query);
        // A view may have been keeping a dynamic table from changing its columns.
        if (rule && same_text(NameStr(rule->rulename), ViewSelectRuleName))
            for (Oid input : named_relations(rule_action(rule->ev_class, ViewSelectRuleName)))
                if (is_dynamic_table(input) && !OidIsValid(find_query_rule(input)))
                    note_for_review(input);
    }
}

void handle_drops(const Utility &utility, Proceed proceed)
{
    if (const auto *drop = utility.statement_if<DropStmt>(T_DropStmt);
        drop && may_affect_extension())
        lock_tables_at_stake(drop);
    proceed(utility);
    // A subcommand may be part of a statement that is still dropping things.
    if (!losses || utility.context == PROCESS_UTILITY_SUBCOMMAND)
        return;
    CommandCounterIncrement();
    Vector<Loss> noted = std::exchange(*losses, {});
    const Vector<Loss> guards = noted.extract([](const Loss &loss) { return !loss.query.sql; });
    for (const Loss &loss : guards + noted)
        act_on(loss);
}

} // namespace dt
