// Narrows a freezing predicate to the time buckets that have ended.
#include "sinks/frozen/buckets.h"

#include "planner/time/clock.h"
#include "sinks/frozen/comparison.h"
#include "sinks/frozen/lineage.h"

namespace dt::frozen {
namespace {

int64 to_number(Datum time, Oid type)
{
    return type == DATEOID ? DatumGetDateADT(time) : DatumGetTimestamp(time);
}

// The lowest result value that a source row of that time or later can still produce. For
// date_trunc('day', t) at noon, it is the midnight at which that day began.
int64 first_open_value(const Origin &origin, Oid type, TimestampTz time)
{
    TimeMapping mapping = origin.mapping;
    Node *clock = as_node(makeVar(1, 1, TIMESTAMPTZOID, -1, InvalidOid, 0));
    mapping.prepend(cast_to(clock, origin.type), clock, origin.zone);
    const auto value_at = [&](TimestampTz instant) {
        return to_number(mapping(TimestampTzGetDatum(instant)), type);
    };
    // When the clocks go back, an hour of local time comes again.
    int64 lowest = value_at(time);
    for (TimestampTz later = time - time % clock_change_step + clock_change_step;
         later <= time + max_clock_change; later += clock_change_step)
        lowest = std::min(lowest, value_at(later));
    return lowest;
}

class RegionBuilder {
public:
    RegionBuilder(Oid relid, TimestampTz time) : relid_(relid), time_(time) {}

    Condition build(Condition predicate) const
    {
        check_stack_depth();
        if (is_orclause(predicate))
            return as_node(makeBoolExpr(OR_EXPR, build_each(as<BoolExpr>(predicate)->args), -1));
        Vector<Condition> limits;
        Condition region = build_conjunction(predicate, limits);
        for (Condition limit : limits)
            if (!implies(region, limit))
                region = both(region, limit);
        return region;
    }

private:
    List *build_each(const List *predicates) const
    {
        return to_list(to_vector<Node>(predicates).map([&](Node *part) { return build(part); }));
    }

    Condition build_conjunction(Condition predicate, Vector<Condition> &limits) const
    {
        if (is_orclause(predicate))
            return build(predicate);
        if (is_andclause(predicate)) {
            const Vector<Node *> parts =
                to_vector<Node>(as<BoolExpr>(predicate)->args).map([&](Node *part) {
                    return build_conjunction(part, limits);
                });
            return as_node(makeBoolExpr(AND_EXPR, to_list(parts), -1));
        }
        if (const std::optional<Comparison> comparison = as_comparison(predicate);
            comparison && IsA(unmapped_time(comparison->value), Var))
            add_limit(comparison->value, is_about_the_past(*comparison), limits);
        else if (!IsA(predicate, NullTest))
            for (Node *column : each<Node>(pull_var_clause(predicate, 0)))
                add_limit(column, false, limits);
        return as_of(predicate, time_);
    }

    // Whether the comparison selects only times that should have passed. "day <= current_date" and
    // "day < '2030-01-01'" are meant for days whose data has arrived, whereas "due < current_date +
    // 7" deliberately freezes next week's plans.
    bool is_about_the_past(const Comparison &comparison) const
    {
        if (comparison.strategy > BTEqualStrategyNumber || !is_time(exprType(comparison.bound)))
            return false;
        if (!planner::reads_clock(comparison.bound))
            return true;
        Node *has_passed = as_of(
            apply_operator("<=", comparison.bound, time_constant(TIMESTAMPTZOID, time_)), time_);
        return exprType(comparison.value) == DATEOID && IsA(has_passed, Const) &&
               DatumGetBool(as<Const>(has_passed)->constvalue);
    }

    void add_limit(Node *value, bool even_without_buckets, Vector<Condition> &limits) const
    {
        const Oid type = getBaseType(exprType(value));
        if (!is_time(type))
            return;
        const Vector<Origin> origins = find_origins(relid_, value);
        if (!even_without_buckets &&
            !origins.any([](const Origin &origin) { return origin.mapping.makes_buckets(); }))
            return;
        const int64 first_open = std::ranges::min(origins.map(
            [&](const Origin &origin) { return first_open_value(origin, type, time_); }));
        limits.push_back(apply_operator("<", as_of(value, time_), time_constant(type, first_open)));
    }

    Oid relid_;
    TimestampTz time_;
};

} // namespace

Condition region_at(Oid relid, Condition predicate, TimestampTz time)
{
    return RegionBuilder(relid, time).build(predicate);
}

} // namespace dt::frozen
