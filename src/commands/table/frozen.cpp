// Checks FROZEN WHERE and related options, and runs the statements that freeze and unfreeze rows.
#include "commands/table/frozen.h"

#include "catalog/analysis.h"
#include "catalog/query.h"
#include "engine/build_record.h"
#include "evolution/table_changed.h"
#include "refresh/history.h"
#include "refresh/run.h"
#include "sinks/frozen/pushdown.h"
#include "sinks/frozen/region.h"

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

// Checks FROZEN WHERE, and returns the region that it selects now.
Condition check_predicate(const Definition &definition)
{
    constexpr int64 over_a_year = 400 * USECS_PER_DAY;
    const Oid relid = definition.relid;
    Condition predicate =
        frozen::parse_condition(relid, in_postgresql(definition, definition.options.frozen_where));
    if (frozen::is_nondeterministic(predicate))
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
    // Only a changed predicate must cover the existing region. An unchanged one may select a little
    // less as the clock moves, and the region then stays as it is.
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

// A table that has not been refreshed since UNFREEZE may hold rows that its sources no longer give.
// Those must be frozen as they stand.
void freeze_now(Oid relid)
{
    Definition definition = load_definition(relid);
    if (!definition.options.frozen_where || !is_filled(relid))
        return;
    const LastRefresh last = load_last_refresh(relid);
    const bool has_thawed_rows =
        !load_build_record(relid).exists() && definition.unfrozen_at > last.data_timestamp;
    if (!has_thawed_rows && std::exchange(definition.unfrozen_at, std::nullopt))
        save_definition(definition);
    if (!has_thawed_rows ||
        (definition.options.backfill_from && !frozen::load_marker(relid).frozen)) {
        run_refresh({.tables = {relid}});
        return;
    }
    const TimestampTz time = last.watermark.value_or(
        last.data_timestamp.value_or(GetCurrentTransactionStartTimestamp()));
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
    definition.unfrozen_at = GetCurrentTimestamp();
    if (frozen::needs_marker(definition.options)) {
        frozen::Marker marker = frozen::load_marker(relid);
        marker.frozen = marker.unplanned = nullptr;
        marker.purge_before.reset();
        frozen::save_marker(marker);
    } else {
        frozen::drop_marker(relid);
    }
    save_definition(definition);
    forget_build_record(relid);
    table_changed(relid, false);
}

} // namespace dt
