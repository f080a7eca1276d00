// Alters a result's columns to match a new query.
//
// A column keeps its position while the query's outputs keep their order. PostgreSQL can only add
// columns at the end, so from the first output that is out of order on, each column is added anew,
// and the objects that depended on the old column are created again.
#include "evolution/result_columns.h"

#include "capture/alteration.h"
#include "capture/leaf.h"
#include "capture/moved_columns.h"
#include "capture/truncation.h"
#include "catalog/analysis.h"
#include "catalog/error_text.h"
#include "catalog/graph.h"
#include "catalog/guard.h"
#include "catalog/locks.h"
#include "catalog/query.h"
#include "catalog/result_index.h"
#include "catalog/stars.h"
#include "engine/build_record.h"
#include "evolution/dependents.h"
#include "evolution/frozen_rows.h"
#include "evolution/rebind.h"
#include "evolution/review.h"
#include "evolution/storage.h"
#include "evolution/stream_columns.h"
#include "pg/compat/ddl.h"
#include "pg/relation.h"
#include "pg/spi.h"
#include "pg/utility.h"
#include "pg/widening.h"
#include "sinks/frozen/region.h"
#include "storage/key_index.h"
#include "trust/trust.h"

namespace dt {
namespace {

// The SQLSTATE of refuse_to_discard(). It is our own, and Readers catches it before a client can.
constexpr int refusal_to_discard = MAKE_SQLSTATE('4', '2', 'T', '0', '1');

struct ColumnPlan {
    Oid relid;
    Vector<Text> dropped;
    Vector<const TargetEntry *> retyped;  // in place
    Vector<const TargetEntry *> appended; // new or moved
    Vector<Text> altered;                 // retyped or moved
    Vector<Text> intact;                  // those of them whose values stay as they are
    bool changes_types = false;

    bool changes_nothing() const { return dropped.empty() && retyped.empty() && appended.empty(); }
    bool keeps_values() const { return intact.size() == altered.size(); }
    bool only_widens() const { return dropped.empty() && appended.empty() && keeps_values(); }
};

bool widens(const FormData_pg_attribute &column, const TargetEntry *output)
{
    const Node *value = as_node(output->expr);
    return is_widening(column, exprType(value), exprTypmod(value), exprCollation(value));
}

ColumnPlan plan_columns(Oid relid, const Query *query)
{
    ColumnPlan plan = {relid};
    Vector<FormData_pg_attribute> columns = live_columns(relid);
    AttrNumber last = 0;
    for (const TargetEntry *output : query_outputs(query)) {
        const auto found = columns.extract([&](const FormData_pg_attribute &column) {
            return same_text(NameStr(column.attname), output->resname);
        });
        const bool stays = plan.appended.empty() && !found.empty() && found[0].attnum > last;
        if (!stays)
            plan.appended.push_back(output);
        else if (!column_fits(found[0], output))
            plan.retyped.push_back(output);
        if (!found.empty() && !(stays && column_fits(found[0], output))) {
            plan.altered.push_back(output->resname);
            if (widens(found[0], output))
                plan.intact.push_back(output->resname);
        }
        plan.changes_types |= !found.empty() && !column_fits(found[0], output);
        last = stays ? found[0].attnum : last;
    }
    for (const FormData_pg_attribute &column : columns)
        plan.dropped.push_back(pstrdup(NameStr(column.attname)));
    return plan;
}

void check_unused(Oid relid, Text column, bool may_break_consumers)
{
    for (Oid reader : direct_readers(relid, get_attnum(relid, column)))
        if (!is_dynamic_table(reader) ||
            !(may_break_consumers || may_lose_column(load_definition(reader), column)))
            ereport(
                ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot take column \"%s\" of dynamic table \"%s\" from its consumer \"%s\"",
                       column, get_rel_name(relid), get_rel_name(reader)),
                errhint("Change the consumer first, or keep the column."));
}

// Fails if a materialized view or a function body uses the column. Those can't be dropped and
// created again around the change.
void check_not_pinned(Oid relid, Text column, Text change)
{
    for (const ResultRow &user : catalog_query(
             "SELECT coalesce(pg_describe_object('pg_class'::regclass, v.oid, 0),"
             "                pg_describe_object(d.classid, d.objid, 0))"
             " FROM pg_depend d"
             " LEFT JOIN pg_rewrite r ON d.classid = r.tableoid AND d.objid = r.oid"
             " LEFT JOIN pg_class v ON v.oid = r.ev_class"
             " WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.refobjsubid = $2"
             "   AND (v.relkind = 'm' OR d.classid = 'pg_proc'::regclass)",
             {relid, int32{get_attnum(relid, column)}}))
        ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
                errmsg("cannot %s column \"%s\" of dynamic table \"%s\" because %s reads it",
                       change, column, get_rel_name(relid), user.text(0)),
                errhint("Keep the column's type and order, and put new columns last."));
}

void check_readers(const ColumnPlan &plan, bool may_break_consumers)
{
    for (Text column : plan.dropped) {
        check_unused(plan.relid, column, may_break_consumers);
        check_not_pinned(plan.relid, column, "drop");
    }
    for (Text column : plan.altered)
        check_not_pinned(plan.relid, column, "move or retype");
}

// The table, and the views and consumers that will have to change with it.
Vector<Oid> affected_relations(const ColumnPlan &plan)
{
    Vector<Oid> affected = {plan.relid};
    for (Text column : plan.altered)
        for (Oid reader : direct_readers(plan.relid, get_attnum(plan.relid, column)))
            if (plan.changes_types || !is_dynamic_table(reader))
                affected.add(reader);
    for (size_t i = 1; plan.changes_types && i < affected.size(); i++)
        for (Oid reader : direct_readers(affected[i]))
            affected.add(reader);
    return affected;
}

void run_as(Oid role, Text sql)
{
    with_owner(role, [&] { with_neutral_settings([&] { run_unchecked(sql); }); });
}

void alter_table(Oid relid, const Vector<Text> &steps)
{
    if (!steps.empty())
        run_as(relation_owner(relid),
               format("ALTER TABLE {} {}", qualified_name(relid), join(steps)));
}

Text type_of(const TargetEntry *output)
{
    const Node *value = as_node(output->expr);
    return format_type_extended(exprType(value), exprTypmod(value),
                                FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

// A type or a value, followed by the output's collation if it has one.
Text collated(Text sql, const TargetEntry *output)
{
    const Oid collation = exprCollation(as_node(output->expr));
    if (OidIsValid(collation))
        with_neutral_settings(
            [&] { sql = format("{} COLLATE {}", sql, generate_collation_name(collation)); });
    return sql;
}

// SQL for the column's value in the output's type. An enum that is created anew has no cast from
// the old one, but their labels are likely to agree.
Text cast_to(const TargetEntry *output, Oid relid, Text column)
{
    const auto is_enum = [](Oid type) {
        return type_is_enum(type) || type_is_enum(get_element_type(type));
    };
    const Oid from = get_atttype(relid, get_attnum(relid, column));
    const Oid to = exprType(as_node(output->expr));
    return format("{}{}::{}", quote_identifier(column),
                  from != to && is_enum(from) && is_enum(to) ? "::text" : "", type_of(output));
}

// With keep_values the rows are rewritten. Otherwise there must be none.
void change_columns(const ColumnPlan &plan, bool keep_values)
{
    Vector<Text> additions;
    Vector<Text> conversions;
    Vector<Text> removals = plan.dropped.map(quote_identifier);
    auto convert = [&](const TargetEntry *output, Text from) {
        conversions.push_back(format("ALTER {} TYPE {} USING {}", quote_identifier(output->resname),
                                     collated(type_of(output), output),
                                     keep_values ? cast_to(output, plan.relid, from)
                                                 : format("NULL::{}", type_of(output))));
    };
    for (const TargetEntry *output : plan.retyped)
        convert(output, output->resname);
    for (const TargetEntry *output : plan.appended) {
        Text name = quote_identifier(output->resname);
        additions.push_back(format("ADD {} {}", name, collated(type_of(output), output)));
        if (const AttrNumber moved = get_attnum(plan.relid, output->resname)) {
            Text aside = format("dynamic_table_moved_{}", moved);
            alter_table(plan.relid, {format("RENAME {} TO {}", name, aside)});
            convert(output, aside);
            removals.push_back(aside);
        }
    }
    keeping_rows_visible(plan.relid, [&] {
        alter_table(plan.relid, additions);
        alter_table(plan.relid, conversions);
    });
    // A consumer can't rely on seeing a new type, since a second change may restore the old one.
    for (Text column : plan.altered)
        if (!plan.intact.contains(column))
            for (Oid leaf : leaf_relations(plan.relid, NoLock))
                note_unlogged_change(leaf, get_attnum(leaf, column));
    alter_table(plan.relid, removals.map([](Text name) { return format("DROP {}", name); }));
}

// Whether ALTER TABLE can keep the index as it is, and that will still hold every value.
bool survives(Oid index, const ColumnPlan &plan)
{
    const auto is_short_value = [](const TargetEntry *output) {
        const Node *value = as_node(output->expr);
        return is_short(Field(exprType(value), exprTypmod(value), exprCollation(value)));
    };
    return plan.only_widens() && plan.retyped.all(is_short_value) &&
           heap_attisnull(SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index)),
                          Anum_pg_index_indexprs, nullptr);
}

void drop_refresh_indexes(const ColumnPlan &plan)
{
    const Oid relid = plan.relid;
    for (Oid index : indexes_of(relid).filter(is_result_index))
        if (!survives(index, plan))
            run_as(relation_owner(relid), format("DROP INDEX {}", qualified_name(index)));
}

trust::Roots roots_of_dependent(Oid relid, const Dependent &dependent)
{
    return {.role = dependent.owner, .objects = trust::code_of_dependent(relid, dependent.name)};
}

// The roles whose code a dependent object may reach. Creating it again resolves its names again,
// and they must not lead to the code of an untrusted owner.
Vector<Oid> roles_trusted_by(const Dependent &dependent, const Definition &table)
{
    Vector<Text> names = trust::code_owners(roots_of_dependent(table.relid, dependent));
    if (dependent.owner == table.owner)
        names.append(table.code_owners.value_or(Vector<Text>()));
    return trusted_roles(dependent.owner, names);
}

void restore_dependent(Oid relid, const Dependent &dependent, const Vector<Oid> &roles)
{
    hiding_errors(relid, [&] {
        restricting_calls(roles, [&] { run_as(dependent.owner, dependent.restore); });
    });
    trust::check_reach(trust::find_reach(roots_of_dependent(relid, dependent)), roles);
}

ColumnChange for_streams(const ColumnPlan &plan)
{
    return {.relid = plan.relid,
            .retyped = plan.altered.map([](Text column) { return Retyping{column}; }),
            .is_redefinition = true};
}

void change_table(const ColumnPlan &plan, bool keep_values)
{
    const Vector<Dependent> dependents =
        find_dependents(plan.relid, plan.altered, plan.dropped, plan.only_widens());
    const Definition definition = load_definition(plan.relid);
    const Vector<Vector<Oid>> roles = dependents.map(
        [&](const Dependent &dependent) { return roles_trusted_by(dependent, definition); });
    const Vector<Text> moved = plan.intact.filter([&](Text column) {
        return plan.appended.any(
            [&](const TargetEntry *output) { return output->resname == column; });
    });
    // Casts, indexes and constraints see the stored rows.
    hiding_errors(plan.relid, [&] {
        for (size_t i = dependents.size(); i-- > 0;)
            run_as(dependents[i].owner, dependents[i].remove);
        restricting_calls(definition, [&] {
            changing_columns(for_streams(plan), [&] {
                moving_columns(plan.relid, moved, [&] { change_columns(plan, keep_values); });
            });
        });
    });
    for (size_t i = 0; i < dependents.size(); i++)
        remaking(dependents[i].name,
                 [&] { restore_dependent(plan.relid, dependents[i], roles[i]); });
}

[[noreturn]] void refuse_to_discard(Oid relid)
{
    ereport(ERROR, errcode(refusal_to_discard),
            errmsg("rows of dynamic table \"%s\" do not fit its new columns", get_rel_name(relid)));
}

bool keeps_rows(OldRows old_rows)
{
    return old_rows != OldRows::Discard && old_rows != OldRows::Replace;
}

// If the values can't be converted, the table loses its rows until its next refresh.
void change_table_keeping_rows(const ColumnPlan &plan, OldRows old_rows)
{
    ErrorData *error = try_in_subtransaction([&] { change_table(plan, true); });
    if (!error)
        return;
    // If a refresh follows at once, the old values are not needed, so an untrusted cast is no
    // error.
    const bool can_spare_cast =
        old_rows == OldRows::Convert && error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE;
    const int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);
    if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION &&
        error->sqlerrcode != ERRCODE_CANNOT_COERCE && !can_spare_cast)
        ReThrowError(error);
    if (old_rows == OldRows::Insist)
        refuse_to_discard(plan.relid);
    discard_rows(plan.relid);
    change_table(plan, frozen::has_frozen_region(plan.relid));
    if (old_rows == OldRows::Keep)
        ereport(NOTICE,
                errmsg("dynamic table \"%s\" cannot be read until its next refresh",
                       get_rel_name(plan.relid)),
                errdetail("Its rows do not fit its new columns."));
}

// TRUNCATE fires the table's triggers, so it runs as the owner. It skips the statement's privilege
// check, since the owner may have revoked its own TRUNCATE privilege.
void truncate(Oid relid)
{
    lock_exclusively(relid);
    List *relids = find_all_inheritors(relid, AccessExclusiveLock, nullptr);
    List *tables = NIL;
    List *logged = NIL;
    for (Oid member : each<Oid>(relids)) {
        Relation table = table_open(member, NoLock);
        CheckTableNotInUse(table, "TRUNCATE");
        tables = lappend(tables, table);
        if (RelationIsLogicallyLogged(table))
            logged = lappend_oid(logged, member);
    }
    without_guard(relid, [&] {
        with_definition(load_definition(relid), [&] {
            completing_truncations([&] { truncate_open_tables(tables, relids, logged); });
        });
    });
    for (RelationData *table : each<RelationData>(tables))
        table_close(table, NoLock);
    CommandCounterIncrement();
}

// Frozen rows can't be recomputed, so they are cast, under the settings that they were computed
// with.
void change_table_keeping_frozen_rows(const ColumnPlan &plan, OldRows old_rows)
{
    for (Text column : plan.dropped)
        check_frozen_values_can_go(plan.relid, column);
    Vector<frozen::Substitute> casts;
    for (const TargetEntry *output : plan.retyped + plan.appended) {
        Text column = output->resname;
        if (!get_attnum(plan.relid, column))
            continue;
        check_frozen_values_fit(plan.relid, column, type_of(output));
        if (!plan.intact.contains(column))
            casts.push_back({column, collated(cast_to(output, plan.relid, column), output)});
    }
    check_region_survives(plan.relid, casts);
    const Definition definition = load_definition(plan.relid);
    with_saved_settings(definition, [&] {
        if (keeps_rows(old_rows)) {
            discard_refresh_state(plan.relid);
            return change_table_keeping_rows(plan, old_rows);
        }
        discard_rows(plan.relid);
        change_table(plan, true);
    });
}

void apply_column_plan(const ColumnPlan &plan, OldRows old_rows, Readers &readers)
{
    lock_or_give_way(
        claims_on(affected_relations(plan) + streams_in_family(plan.relid), Access::Exclusive));
    check_readers(plan, true);
    readers.take_from_readers(plan.relid, plan.dropped);
    readers.unbind_readers_of(plan.relid, plan.altered);
    drop_refresh_indexes(plan);
    if (plan.only_widens() && keeps_rows(old_rows)) {
        change_table(plan, true);
    } else if (frozen::has_frozen_region(plan.relid)) {
        change_table_keeping_frozen_rows(plan, old_rows);
    } else if (keeps_rows(old_rows)) {
        discard_refresh_state(plan.relid);
        change_table_keeping_rows(plan, old_rows);
    } else {
        if (old_rows == OldRows::Replace)
            truncate(plan.relid);
        else
            discard_rows(plan.relid);
        change_table(plan, false);
    }
}

} // namespace

bool is_refusal_to_discard(const ErrorData *error)
{
    return error->sqlerrcode == refusal_to_discard;
}

void install_query(Oid relid, const Query *query, OldRows old_rows, bool may_break_consumers)
{
    check_readers(plan_columns(relid, query), may_break_consumers);
    Readers readers;
    install_query(relid, query, old_rows, readers);
    readers.rebind_all(may_break_consumers);
}

void install_query(Oid relid, const Query *query, OldRows old_rows, Readers &readers)
{
    lock_for_change(relid);
    const ColumnPlan plan = plan_columns(relid, query);
    if (!plan.changes_nothing())
        apply_column_plan(plan, old_rows, readers);
    store_query(relid, query);
    if (!plan.changes_nothing())
        note_for_review(relid);
    if (!plan.appended.empty())
        mark_changed_stars(star_readers(relid));
}

bool keeps_column_values(Oid relid, const Query *query)
{
    return plan_columns(relid, query).keeps_values();
}

bool changes_columns(Oid relid, const Query *query, bool may_break_consumers)
{
    const ColumnPlan plan = plan_columns(relid, query);
    check_readers(plan, may_break_consumers);
    return !plan.changes_nothing();
}

void discard_rows(Oid relid)
{
    lock_exclusively(relid);
    if (frozen::has_frozen_region(relid))
        remove_unfrozen_rows(relid);
    else
        truncate(relid);
    if (load_definition(relid).options.partition_active_time)
        frozen::reactivate_partitions(relid);
    discard_refresh_state(relid);
    set_filled(relid, false);
}

} // namespace dt
