// Extends a table's frozen and inactive regions, and filters them out of its query.
#include "sinks/frozen/region.h"

#include "catalog/analysis.h"
#include "pg/list.h"
#include "planner/time/clock.h"
#include "sinks/frozen/buckets.h"
#include "sinks/frozen/purge.h"
#include "sinks/frozen/pushdown.h"

namespace dt::frozen {
namespace {

// Each move of a region writes to pg_trigger, so scheduled refreshes move it at most this often.
constexpr int64 min_scheduled_move = USECS_PER_SEC;

// The condition for inactive partitions. A day's partition is inactive once the whole day is older
// than the active time.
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

Vector<Condition> alternatives(Condition condition)
{
    if (!is_orclause(condition))
        return {condition};
    Vector<Condition> all;
    for (Condition part : each<Node>(as<BoolExpr>(condition)->args))
        all.append(alternatives(part));
    return all;
}

// A region never shrinks. It can be ahead of its predicate, since now() - '1 month' goes back at
// the end of a long month, and since a backfill does not wait for data to arrive.
Text grown(Oid relid, Text region, Text declared, TimestampTz time)
{
    Text text = describe_condition(relid, region_at(relid, parse_condition(relid, declared), time));
    if (!region || same_text(region, text))
        return text;
    Condition old = parse_condition(relid, region);
    Condition next = parse_condition(relid, text);
    Condition ahead = nullptr;
    for (Condition part : alternatives(old))
        if (!implies(part, next))
            ahead = either(ahead, part);
    if (!ahead)
        return text;
    return implies(next, old) ? region : describe_condition(relid, either(ahead, next));
}

// For a change that outdates the table's compiled plan.
void save_and_invalidate(const Marker &marker)
{
    save_marker(marker);
    CacheInvalidateRelcacheByRelid(marker.relid);
    CommandCounterIncrement();
}

} // namespace

bool depends_on_clock(const Definition &definition)
{
    const Oid relid = definition.relid;
    const Options &options = definition.options;
    if (options.partition_active_time || !options.frozen_where)
        return options.partition_active_time.has_value();
    Condition predicate = parse_condition(relid, in_postgresql(definition, options.frozen_where));
    if (planner::reads_clock(predicate))
        return true;
    const Marker marker = load_marker(relid);
    return marker.awaiting != Awaiting::Nothing ||
           !same_option(marker.frozen, describe_condition(relid, as_of(predicate, 0)));
}

void extend_frozen_region(Marker &marker, const Definition &definition, TimestampTz time)
{
    time = std::max(time, marker.as_of.value_or(time));
    marker.as_of = time;
    marker.frozen = grown(marker.relid, marker.frozen,
                          in_postgresql(definition, definition.options.frozen_where), time);
    marker.purge_before = find_purge_time(marker.relid, marker.frozen_rows(), time);
}

void advance_regions(const Definition &definition, TimestampTz time)
{
    const Options &options = definition.options;
    const Marker old = load_marker(definition.relid);
    const bool may_wait = MyBgworkerEntry && old.as_of && old.awaiting == Awaiting::Nothing;
    if (may_wait && time - *old.as_of < min_scheduled_move && depends_on_clock(definition))
        return;

    Marker next = old;
    next.awaiting = Awaiting::Nothing;
    if (options.frozen_where)
        extend_frozen_region(next, definition, time);
    else
        next.as_of = std::max(time, old.as_of.value_or(time));
    if (options.partition_active_time)
        next.inactive = grown(old.relid, old.inactive, inactive_condition(definition), time);
    if (!may_wait || !same_option(old.frozen, next.frozen) ||
        old.purge_before != next.purge_before || depends_on_clock(definition))
        save_marker(next);
}

void await_rows(Oid relid, Awaiting what)
{
    Marker marker = find_marker(relid);
    if ((marker.frozen || marker.inactive) && std::exchange(marker.awaiting, what) != what)
        save_and_invalidate(marker);
}

void reactivate_partitions(Oid relid)
{
    Marker marker = load_marker(relid);
    if (!std::exchange(marker.inactive, nullptr))
        return;
    marker.unplanned = nullptr;
    save_and_invalidate(marker);
}

bool replan_without_held_rows(Oid relid)
{
    Marker marker = load_marker(relid);
    Condition held = marker.held_rows();
    Text text = held ? describe_condition(relid, held) : nullptr;
    if (same_option(std::exchange(marker.unplanned, text), text))
        return false;
    save_and_invalidate(marker);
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
