#include "frozen/region.h"

#include "frozen/pushdown.h"
#include "pg/list.h"

namespace dt::frozen {
namespace {

// Each move writes to a catalog, so a tight lag does not make one with every refresh.
constexpr int64 least_scheduled_move = USECS_PER_SEC;

// A day is past the active time once all of it is.
Text inactive_condition(const Definition &definition)
{
    const Options &options = definition.options;
    const Oid type =
        get_atttype(definition.relid, get_attnum(definition.relid, options.partition_by));
    return format("{} OPERATOR(pg_catalog.<) (pg_catalog.now() OPERATOR(pg_catalog.-) "
                  "interval '{} microseconds')::{}",
                  quote_identifier(options.partition_by), *options.partition_active_time,
                  format_type_be_qualified(getBaseType(type)));
}

// The clock may be set back, and now() - '1 month' itself goes back at the end of a long month.
bool grow(Oid relid, Text &region, Text declared, TimestampTz time)
{
    Condition next = as_of(parse_condition(relid, declared), time);
    Text text = describe_condition(relid, next);
    if (region && !same_text(region, text) && !implies(parse_condition(relid, region), next))
        return false;
    region = text;
    return true;
}

} // namespace

bool follows_clock(const Definition &definition)
{
    const Options &options = definition.options;
    return options.partition_active_time ||
           (options.frozen_where &&
            reads_clock(parse_condition(definition.relid, options.frozen_where)));
}

void advance_regions(const Definition &definition, TimestampTz time)
{
    const Options &options = definition.options;
    const Marker old = load_marker(definition.relid);
    Marker next = old;
    if (options.partition_active_time)
        grow(old.relid, next.inactive, inactive_condition(definition), time);
    if (!options.frozen_where || grow(old.relid, next.frozen, options.frozen_where, time))
        next.as_of = std::max(time, old.as_of.value_or(time));

    const bool can_wait =
        old.as_of && (follows_clock(definition) ? time - *old.as_of < least_scheduled_move
                                                : same_option(old.frozen, next.frozen));
    if (!MyBgworkerEntry || !can_wait)
        save_marker(next);
}

void reactivate_partitions(Oid relid)
{
    Marker marker = load_marker(relid);
    if (!std::exchange(marker.inactive, nullptr))
        return;
    marker.unplanned = nullptr;
    save_marker(marker);
    CacheInvalidateRelcacheByRelid(relid);
    CommandCounterIncrement();
}

bool replan_without_held_rows(Oid relid)
{
    Marker marker = load_marker(relid);
    Condition held = marker.held_rows();
    Text text = held ? describe_condition(relid, held) : nullptr;
    if (same_option(std::exchange(marker.unplanned, text), text))
        return false;
    save_marker(marker);
    CacheInvalidateRelcacheByRelid(relid);
    CommandCounterIncrement();
    return true;
}

Query *query_to_plan(Oid relid, const Query *query)
{
    Text unplanned = load_marker(relid).unplanned;
    if (!unplanned)
        return nullptr;
    Query *narrowed = copy_node(query);
    push_down(relid, narrowed, complement(parse_condition(relid, unplanned)));
    return narrowed;
}

Condition live_rows(Oid relid)
{
    Condition held = load_marker(relid).held_rows();
    return held ? complement(held) : nullptr;
}

} // namespace dt::frozen
