// Collects what a statement changes, and reviews the dynamic tables that depend on it.
#include "evolution/review.h"

#include "capture/leaf.h"
#include "catalog/graph.h"
#include "evolution/assessments.h"
#include "evolution/followed_names.h"
#include "evolution/frozen_rows.h"
#include "evolution/rebind.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "pg/spi.h"
#include "pg/version.h"
#include "runtime/locks.h"
#include "runtime/restores.h"

namespace dt {
namespace {

// Those of the outermost statement that is running.
struct Changes {
    bool is_open = false;
    bool watches_relations = false;
    Effect effect = Effect::Noted;
    Vector<Oid> relations; // in TopMemoryContext, since a statement may commit midway
} changes;

// Whatever DDL does to a relation, its privileges and policies included, invalidates its cache
// entry. Other sessions' invalidations arrive here too, and cost only a needless review.
void watch_relations()
{
    static bool is_watching;
    if (std::exchange(is_watching, true))
        return;
    CacheRegisterRelcacheCallback(
        [](Datum, Oid relid) {
            if (changes.watches_relations)
                note_for_review(relid);
        },
        0);
}

Vector<Oid> first_column(const Vector<ResultRow> &rows)
{
    return rows.map([](const ResultRow &row) { return row.oid(0); });
}

Vector<Oid> changed_relations()
{
    return Vector<Oid>(changes.relations).filter([](Oid relid) {
        return relation_exists(relid) && get_rel_persistence(relid) != RELPERSISTENCE_TEMP &&
               get_rel_relkind(relid) != RELKIND_INDEX &&
               get_rel_relkind(relid) != RELKIND_TOASTVALUE;
    });
}

// The tables that have followed a rename, or whose query is invalid.
Vector<Oid> tables_awaiting_names()
{
    return first_column(catalog_query(
        "SELECT relid FROM dynamic_table_state.definitions WHERE properties &&"
        " '{shelved_query, followed_relation, followed_past_namesake, followed_column}'"
        " ORDER BY relid"));
}

// The views, dynamic tables and tables with a policy that use anything but relations and built-ins.
Vector<Oid> relations_using_code()
{
    return first_column(catalog_query(
        "SELECT DISTINCT coalesce(r.ev_class, p.polrelid) FROM pg_depend d"
        " LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)"
        " LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (d.classid, d.objid)"
        " WHERE d.classid IN ('pg_rewrite'::regclass, 'pg_policy'::regclass) AND d.objid >= $1"
        "   AND d.refclassid <> 'pg_class'::regclass AND d.refobjid <> $2",
        {Oid{FirstNormalObjectId}, find_public_function("never")}));
}

Vector<Oid> tables_affected()
{
    if (changes.effect == Effect::Everything)
        return list_dynamic_tables();
    Vector<Oid> relations = changed_relations();
    if (changes.effect == Effect::Code)
        relations.append(relations_using_code());
    Vector<Oid> tables;
    for (Oid relid : reachable(relations, &lineage_of))
        for (Oid table : consumers_of(relid) + Vector{relid})
            tables.add(table);
    // A table with a finding may be waiting for any name, even one in a function's body.
    for (Oid table : assessed_tables())
        tables.add(table);
    std::ranges::sort(tables);
    return tables.filter(is_dynamic_table);
}

// A statement waits only for the tables that name what it changed. Two transactions that each
// change a source of one table would wait for each other, so one leaves the work to the other, or
// to the table's next refresh.
void rebind_if_invalid(Oid table)
{
    const std::optional<Definition> definition = find_definition(table);
    if (!definition || definition->state != QueryState::Invalid || !definition->last_binding.sql)
        return;
    if ((relations_named_in_text(*definition) + Vector{table}).any([](Oid relid) {
            return changes.relations.contains(relid);
        }))
        try_or_give_way([&] { try_rebinding(table); });
    else if (changes.effect >= Effect::Code)
        try_without_waiting([&] { try_rebinding(table); });
}

void review()
{
    if ((changes.effect <= Effect::Relations && changed_relations().empty()) || XactReadOnly ||
        IsInParallelMode() || !has_extension())
        return;
    // A statement that commits midway leaves no snapshot.
    PushActiveSnapshot(GetTransactionSnapshot());
    changes.watches_relations = true;
    const Vector<Oid> waiting = tables_awaiting_names();
    for (Oid table : waiting)
        in_scratch_context([&] { return_to_taken_names(table); });
    // A dump's grants come last, so its tables can't be judged before it ends.
    if (!why_outdated() && !(has_dump_settings() && !restoring_roles().empty())) {
        for (Oid table : waiting)
            in_scratch_context([&] { rebind_if_invalid(table); });
        const Vector<Oid> affected = tables_affected();
        for (Oid table : affected)
            in_scratch_context([&] { assess_after_ddl(table); });
        for (Oid table : reachable(affected, &consumers_of))
            in_scratch_context([&] { review_purge_time(table, changes.effect >= Effect::Code); });
    }
    PopActiveSnapshot();
}

} // namespace

void with_review(Effect effect, Callback<void()> statement)
{
    watch_relations();
    const bool is_outermost = !std::exchange(changes.is_open, true);
    const bool was_watching = changes.watches_relations;
    changes.watches_relations |= effect >= Effect::Relations;
    changes.effect = is_outermost ? effect : std::max(changes.effect, effect);
    const auto run = [&] {
        statement();
        CommandCounterIncrement();
        if (is_outermost)
            review();
    };
    always_leaving(run, [&] {
        changes.watches_relations = was_watching;
        changes.is_open = !is_outermost;
        if (is_outermost)
            changes.relations.clear();
    });
}

void note_for_review(Oid relid)
{
    if (changes.is_open && relid >= FirstNormalObjectId)
        in_context(TopMemoryContext, [&] { changes.relations.add(relid); });
}

} // namespace dt
