#include "commands/frozen.h"

#include "catalog/analysis.h"
#include "catalog/grants.h"
#include "catalog/query.h"
#include "commands/utility.h"
#include "frozen/pushdown.h"
#include "frozen/region.h"
#include "maintain/result.h"
#include "maintain/statement.h"
#include "partitions/partitions.h"
#include "pg/compat_frozen.h"
#include "pg/relation.h"
#include "refresh/build_record.h"
#include "refresh/history.h"
#include "scheduler/status.h"

namespace dt {
namespace {

using frozen::Condition;

Text time_zone_of(const Definition &definition)
{
    return std::ranges::find_if(
               definition.settings,
               [](const Setting &setting) { return same_text(setting.name, "TimeZone"); })
        ->value;
}

[[noreturn]] void reject_predicate(Text problem, Text hint)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION), errmsg("FROZEN WHERE %s", problem),
            errhint("%s", hint));
}

[[noreturn]] void reject_thaw(Oid relid, Text detail)
{
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot make the frozen region of dynamic table \"%s\" smaller",
                   get_rel_name(relid)),
            errdetail("%s", detail),
            errhint("Keep the region, or use ALTER DYNAMIC TABLE ... UNFREEZE first."));
}

// Returns the region that it stands for now.
Condition check_predicate(const Definition &definition)
{
    constexpr int64 over_a_year = 400 * USECS_PER_DAY;
    const Oid relid = definition.relid;
    Condition predicate = frozen::parse_condition(relid, definition.options.frozen_where);
    if (frozen::is_unsteady(predicate))
        reject_predicate("must call only immutable functions, and those on dates and times",
                         "Compute the value in the query, and test that column.");
    if (const Query *query = stored_query(relid);
        query && frozen::reads_aggregate(relid, query, predicate))
        reject_predicate("must not read an aggregate",
                         "Test the columns that the query groups by.");
    const TimestampTz now = GetCurrentTransactionStartTimestamp();
    Condition region = frozen::as_of(predicate, now);
    if (!frozen::implies(region, frozen::as_of(predicate, now + over_a_year)))
        reject_predicate("must describe a region that grows as time passes",
                         "Compare a column with a time, as in day < now() - interval '30 days'.");
    return region;
}

void check_no_thaw(const Definition &old, const Definition &definition, Condition region)
{
    const frozen::Marker marker = frozen::load_marker(old.relid);
    if (!marker.frozen)
        return;
    const bool same_zone = pg_strcasecmp(time_zone_of(old), time_zone_of(definition)) == 0;
    if (!same_zone && contain_mutable_functions(marker.frozen_rows()))
        reject_thaw(old.relid, format("It depends on the time zone, which is {} in the table's "
                                      "definition.",
                                      time_zone_of(old)));
    // The same text may fall back a little with the clock, and then the region waits for it.
    if (!same_option(old.options.frozen_where, definition.options.frozen_where) &&
        !(region && frozen::implies(marker.frozen_rows(), region)))
        reject_thaw(old.relid,
                    format("The new definition does not plainly cover {}.", marker.frozen));
    if (Text source = definition.options.backfill_from;
        source && !same_option(source, old.options.backfill_from))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot backfill dynamic table \"%s\", which has frozen rows",
                       get_rel_name(old.relid)),
                errhint("Leave out BACKFILL FROM, or use ALTER DYNAMIC TABLE ... UNFREEZE first."));
}

bool concerns_held_rows(const Definition &old, const Definition &definition)
{
    return !same_option(old.options.frozen_where, definition.options.frozen_where) ||
           !same_option(old.options.backfill_from, definition.options.backfill_from) ||
           old.options.partition_active_time != definition.options.partition_active_time ||
           !same_text(old.text, definition.text) ||
           !same_text(time_zone_of(old), time_zone_of(definition));
}

// Runs body as a refresh would be run, seeing all the table's rows even if it counts as unfilled.
void with_rows_of(Oid relid, Callback<void(Condition frozen_rows)> body)
{
    const bool was_filled = is_filled(relid);
    set_filled(relid, true);
    CommandCounterIncrement();
    PushCopiedSnapshot(GetLatestSnapshot());
    with_definition(load_definition(relid), [&] {
        body(frozen::has_frozen_region(relid) ? frozen::load_marker(relid).frozen_rows() : nullptr);
    });
    PopActiveSnapshot();
    set_filled(relid, was_filled);
}

void check_no_frozen_row(Oid relid, Text test, Text action)
{
    with_rows_of(relid, [&](Condition frozen_rows) {
        Condition harmed = nullptr;
        with_neutral_settings([&] { harmed = frozen::parse_condition(relid, test); });
        maintain::run_once(
            frozen::select_rows(relid, frozen::both(frozen_rows, harmed)), false, [&](Row) {
                ereport(
                    ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("cannot %s of dynamic table \"%s\"", action, get_rel_name(relid)),
                    errdetail("That would change its frozen rows."),
                    errhint("Keep the column as it is, or BACKFILL a new table FROM this one."));
            });
    });
}

Condition rows_of_partition(Oid relid, Oid partition)
{
    Relation table = table_open(relid, AccessShareLock);
    Relation leaf = table_open(partition, AccessShareLock);
    List *bounds = map_partition_varattnos(RelationGetPartitionQual(leaf), 1, table, leaf);
    table_close(leaf, NoLock);
    table_close(table, NoLock);
    return as_node(make_ands_explicit(bounds));
}

} // namespace

void declare_held_rows(const Definition &definition)
{
    const Oid relid = definition.relid;
    const Options &options = definition.options;
    if (options.backfill_from && !options.frozen_where)
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("BACKFILL FROM needs FROZEN WHERE"),
                errhint("Say which rows are to come from %s.", options.backfill_from));
    const std::optional<Definition> old = find_definition(relid);
    const bool had_marker = old && frozen::needs_marker(old->options);
    if ((!had_marker && !frozen::needs_marker(options)) ||
        (old && !concerns_held_rows(*old, definition)))
        return;

    with_definition(definition, [&] {
        Condition region = options.frozen_where ? check_predicate(definition) : nullptr;
        if (had_marker)
            check_no_thaw(*old, definition, region);
    });
    if (had_marker && old->options.partition_active_time != options.partition_active_time &&
        frozen::load_marker(relid).inactive) {
        frozen::reactivate_partitions(relid);
        forget_build_record(relid);
    }
    if (had_marker != frozen::needs_marker(options))
        frozen::drop_marker(relid);
    if (!had_marker)
        frozen::create_marker(relid);
}

// A table that awaits a rebuild, as after UNFREEZE, may hold rows that its sources no longer give.
// Those must be frozen as they stand.
void freeze_now(Oid relid)
{
    const Definition definition = load_definition(relid);
    if (!definition.options.frozen_where || !is_filled(relid))
        return;
    if (load_build_record(relid).exists() ||
        (definition.options.backfill_from && !frozen::load_marker(relid).frozen)) {
        run_refresh({.tables = {relid}});
        return;
    }
    const TimestampTz time =
        load_last_refresh(relid).data_timestamp.value_or(GetCurrentTransactionStartTimestamp());
    with_definition(definition, [&] { frozen::advance_regions(definition, time); });
}

void unfreeze(Oid relid)
{
    Definition definition = load_definition(relid);
    if (!definition.options.frozen_where) {
        ereport(NOTICE, errmsg("dynamic table \"%s\" has no frozen rows", get_rel_name(relid)));
        return;
    }
    definition.options.frozen_where = definition.options.backfill_from = nullptr;
    if (frozen::needs_marker(definition.options)) {
        frozen::Marker marker = frozen::load_marker(relid);
        marker.frozen = marker.unplanned = nullptr;
        frozen::save_marker(marker);
    } else {
        frozen::drop_marker(relid);
    }
    save_definition(definition);
    forget_build_record(relid);
    table_changed(relid, false);
}

bool admit_delete(Oid relid)
{
    if (!frozen::has_frozen_region(relid) || !frozen::find_marker(relid).is_armed)
        return false;
    if (!is_owner(relid))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of dynamic table %s", get_rel_name(relid)),
                errhint("Only its owner may delete its frozen rows."));
    return true;
}

void remove_unfrozen_rows(Oid relid)
{
    with_rows_of(relid, [&](Condition frozen_rows) {
        maintain::replace_rows(relid, {}, nullptr, frozen::complement(frozen_rows));
    });
}

void check_frozen_values_can_go(Oid relid, Text column)
{
    check_no_frozen_row(relid, format("num_nonnulls({}) > 0", quote_identifier(column)),
                        format("drop column \"{}\"", column));
}

void check_frozen_values_fit(Oid relid, Text column, Text new_type)
{
    Oid type = InvalidOid;
    int32 typmod = -1;
    Oid collation = InvalidOid;
    get_atttypetypmodcoll(relid, get_attnum(relid, column), &type, &typmod, &collation);
    Text old_type =
        format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
    // Trailing zeros may come and go.
    Text form = getBaseType(type) == NUMERICOID ? "numeric" : "text";
    Text name = quote_identifier(column);
    check_no_frozen_row(relid,
                        format("{}::{}::{}::{} IS DISTINCT FROM {}::{}", name, new_type, old_type,
                               form, name, form),
                        format("change the type of column \"{}\"", column));
}

void reload_with_frozen_rows(Oid target, Callback<void()> load)
{
    const Oid relid = partitions::result_of(target);
    Condition scope = target == relid ? nullptr : rows_of_partition(relid, target);
    const RowType type = row_type_of(relid);
    ChangeSorter lost(type, {});
    const auto count_frozen_rows = [&](int weight) {
        with_rows_of(relid, [&](Condition frozen_rows) {
            if (frozen_rows)
                maintain::run_once(frozen::select_rows(relid, frozen::both(frozen_rows, scope)),
                                   false, [&](Row row) { lost.add(row.from(1), weight); });
        });
    };
    count_frozen_rows(1);
    with_rows_of(relid, [&](Condition) { maintain::replace_rows(relid, {}, nullptr, scope); });
    load();
    count_frozen_rows(-1);
    lost.finish([&](const NetRow &row) {
        if (row.weight > 0)
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("dynamic table \"%s\" has frozen rows that the dump lacks",
                           get_rel_name(relid)),
                    errhint("Restore into an empty table, or delete those rows first."));
    });
}

} // namespace dt

SQL_FUNCTION(dt_check_frozen)
{
    using namespace dt;
    const auto *call = CALLED_AS_TRIGGER(fcinfo) ? as<TriggerData>(fcinfo->context) : nullptr;
    if (!call || !call->tg_oldtable)
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function \"check_frozen\" was not called by its own trigger"));
    const Oid relid = RelationGetRelid(call->tg_relation);
    if (!frozen::has_frozen_region(relid))
        return PointerGetDatum(nullptr);

    with_definition(load_definition(relid), [&] {
        const frozen::Marker marker = frozen::load_marker(relid);
        ExprState *is_frozen =
            ExecInitQual(list_of(expression_planner(as<Expr>(marker.frozen_rows()))), nullptr);
        ExprContext *context = CreateStandaloneExprContext();
        context->ecxt_scantuple = MakeSingleTupleTableSlot(
            CreateTupleDescCopyConstr(call->tg_relation->rd_att), &TTSOpsMinimalTuple);
        tuplestore_select_read_pointer(
            call->tg_oldtable, tuplestore_alloc_read_pointer(call->tg_oldtable, EXEC_FLAG_REWIND));
        tuplestore_rescan(call->tg_oldtable);
        while (tuplestore_gettupleslot(call->tg_oldtable, true, false, context->ecxt_scantuple))
            if (!ExecQualAndReset(is_frozen, context))
                ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("cannot delete rows of dynamic table \"%s\" that are not frozen",
                               get_rel_name(relid)),
                        errdetail("Its frozen rows are those where %s.", marker.frozen));
    });
    return PointerGetDatum(nullptr);
}
