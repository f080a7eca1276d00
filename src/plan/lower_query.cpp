// One level of a query, in the order in which SQL evaluates its clauses.
#include "pg/compat_plan.h"
#include "plan/clock.h"
#include "plan/filter.h"
#include "plan/limits.h"
#include "plan/scope.h"

namespace dt::plan {
namespace {

class Level {
public:
    Level(Query *query, Scope *parent, Subqueries &subqueries)
        : query_(query), scope_{query, parent, subqueries, parent ? parent->depth + 1 : 1}
    {
        if (scope_.depth > most_query_depth)
            unsupported(format("the query is nested more than {} deep", most_query_depth));
        // check_size() would find this too, but only after work that grows with its square.
        if (std::ranges::count(to_vector<RangeTblEntry>(query->rtable), RTE_RELATION,
                               &RangeTblEntry::rtekind) > most_table_references)
            unsupported(format("the query joins more than {} relations", most_table_references));
        scope_.entries = Vector<Expressions>(list_length(query->rtable) + 1, {});
        expand_grouping_columns(query);
    }

    Lowered lower()
    {
        stage_ = query_->setOperations ? lower_sets() : lower_from(scope_);
        if (query_->hasAggs || query_->groupClause || query_->groupingSets || query_->havingQual)
            lower_grouped_targets();
        else
            bind_targets();
        for (const WindowClause *window : each<WindowClause>(query_->windowClause))
            lower_window(window);

        if (!expands_sets_last())
            targets_ = as_expressions(compute(scope_, stage_, targets_));
        order_ = query_->sortClause ? sort_keys(query_->sortClause) : scope_.input_order;
        lower_distinct();
        const Columns columns = compute(scope_, stage_, targets_);
        lower_limit();

        Columns outputs;
        for (const TargetEntry *target : each<TargetEntry>(query_->targetList))
            if (!target->resjunk)
                outputs.push_back(columns[target->resno - 1]);
        return {project(stage_, outputs + columns_of(order_)), outputs, order_};
    }

private:
    // The outputs of a set operation name its leftmost query.
    Stage *lower_sets()
    {
        const Lowered rows = lower_set_operation(scope_, query_->setOperations);
        Node *leftmost = query_->setOperations;
        while (IsA(leftmost, SetOperationStmt))
            leftmost = as<SetOperationStmt>(leftmost)->larg;
        scope_.entries[as<RangeTblRef>(leftmost)->rtindex] =
            Expressions{nullptr} + as_expressions(rows.outputs);
        return rows.stage;
    }

    // Whether PostgreSQL calls the set-returning outputs only for the rows that DISTINCT ON keeps.
    bool expands_sets_last() const
    {
        return query_->hasTargetSRFs && query_->hasDistinctOn && query_->sortClause &&
               !to_vector<TargetEntry>(query_->targetList).any([](const TargetEntry *target) {
                   return target->ressortgroupref && expression_returns_set(as_node(target->expr));
               });
    }

    Expression bind_target(const TargetEntry *target)
    {
        if (scope_.grouping)
            for (const Grouping::Key &key : scope_.grouping->keys)
                if (key.reference == target->ressortgroupref)
                    return key.bound.column;
        return bind(scope_, as_node(target->expr));
    }

    void bind_targets()
    {
        for (const TargetEntry *target : each<TargetEntry>(query_->targetList))
            targets_.push_back(bind_target(target));
    }

    void lower_grouped_targets()
    {
        Grouping grouping = bind_group_keys(scope_);
        scope_.grouping = &grouping;
        bind_targets();
        const Expressions having = bind_condition(scope_, query_->havingQual);
        scope_.grouping = nullptr;
        stage_ = scope_.subqueries.where(lower_groups(scope_, stage_, grouping), having);
    }

    // The columns of the targets that the clauses name, which are computed now if need be.
    Columns columns_for(List *clauses)
    {
        Vector<int> places;
        for (SortGroupClause *clause : each<SortGroupClause>(clauses))
            places.push_back(get_sortgroupclause_tle(clause, query_->targetList)->resno - 1);
        Columns columns =
            compute(scope_, stage_, places.map([&](int place) { return targets_[place]; }));
        for (size_t i = 0; i < places.size(); i++)
            targets_[places[i]] = columns[i];
        return columns;
    }

    Columns group_keys(List *clauses)
    {
        const Columns keys = columns_for(clauses);
        for (size_t i = 0; i < keys.size(); i++)
            if (list_nth_node(SortGroupClause, clauses, i)->eqop !=
                lookup_type_cache(keys[i].type, TYPECACHE_EQ_OPR)->eq_opr)
                unsupported("the query groups by an equality that is not its type's own");
        return either({}, keys);
    }

    Vector<SortKey> sort_keys(List *clauses)
    {
        const Columns columns = columns_for(clauses);
        Vector<SortKey> keys;
        for (size_t i = 0; i < columns.size(); i++) {
            const auto *clause = list_nth_node(SortGroupClause, clauses, i);
            keys.push_back({columns[i], clause->sortop, clause->nulls_first});
        }
        return keys;
    }

    void add_window(const Columns &keys, const Vector<SortKey> &order, const WindowClause *frame,
                    const Vector<Computed> &calls)
    {
        stage_ = make_stage({.kind = Kind::Window,
                             .inputs = {stage_},
                             .columns = stage_->columns + columns_of(calls),
                             .computed = calls,
                             .keys = keys,
                             .order = order,
                             .frame = frame});
    }

    void lower_window(const WindowClause *window)
    {
        Vector<Computed> calls = scope_.window_calls.filter([&](const Computed &call) {
            return as<WindowFunc>(call.value)->winref == window->winref;
        });
        if (calls.empty())
            return;
        for (Node *offset : {window->startOffset, window->endOffset})
            if (any_node(offset, [](Node *node) {
                    return IsA(node, Var) || IsA(node, SubLink) || is_clock(node);
                }))
                unsupported("the query has a window frame whose size is not constant");

        const Columns keys = group_keys(window->partitionClause);
        Vector<SortKey> order = sort_keys(window->orderClause);
        for (Computed &call : calls)
            call.value = scope_.subqueries.attach(stage_, call.value);
        const bool only_numbers = calls.all([](const Computed &call) {
            return as<WindowFunc>(call.value)->winfnoid == F_ROW_NUMBER;
        });
        if (order.empty() && only_numbers)
            order = scope_.input_order;
        add_window(keys, order, only_numbers ? nullptr : window, calls);
    }

    void lower_distinct()
    {
        if (!query_->distinctClause)
            return;
        const Columns keys = group_keys(query_->distinctClause);
        stage_ = query_->hasDistinctOn ? top(stage_, keys, order_, 1) : aggregate(stage_, keys);
        if (!includes(stage_->columns, columns_of(order_)))
            order_.clear();
    }

    // The count as a constant, perhaps null, if no user's code has a say in it.
    static const Const *constant_count(Node *count)
    {
        if (!count)
            return makeNullConst(INT8OID, -1, InvalidOid);
        if (any_node(count, [](Node *node) {
                return IsA(node, SubLink) || IsA(node, Var) ||
                       check_functions_in_node(
                           node,
                           [](Oid function, void *) { return function >= FirstNormalObjectId; },
                           nullptr);
            }))
            return nullptr;
        Node *folded = eval_const_expressions(nullptr, count);
        const Const *constant = IsA(folded, Const) ? as<Const>(folded) : nullptr;
        const bool is_sane = constant && (constant->constisnull ||
                                          static_cast<uint64>(constant->constvalue) < 1ULL << 62);
        return is_sane ? constant : nullptr;
    }

    Column number_rows(Text function)
    {
        const Computed place = computing(expression(function));
        add_window({}, order_, nullptr, {place});
        return place.column;
    }

    void lower_limit()
    {
        if (!query_->limitCount && !query_->limitOffset)
            return;
        const bool with_ties = query_->limitOption == LIMIT_OPTION_WITH_TIES;
        const Const *count = constant_count(query_->limitCount);
        const Const *offset = constant_count(query_->limitOffset);
        const int64 skipped =
            offset && !offset->constisnull ? DatumGetInt64(offset->constvalue) : 0;
        const auto bound = [&](Node *typed, Text pattern) {
            return expression(pattern, {typed ? bind(scope_, typed) : expression("NULL::bigint")});
        };
        Text offset_pattern = "coalesce(dynamic_table_state.row_count($1), 0)";

        Expressions conditions;
        if (count && offset && !count->constisnull) {
            const int64 wanted = DatumGetInt64(count->constvalue);
            stage_ = wanted == 0 ? filter(stage_, {expression("false")})
                                 : top(limit_ranks(stage_, order_, wanted + skipped), {}, order_,
                                       wanted + skipped, with_ties);
        } else if (!count || !count->constisnull) {
            conditions.push_back(
                expression("($2 > 0 AND $1 - $3 <= $2) IS NOT FALSE",
                           {number_rows(with_ties ? "rank() OVER ()" : "row_number() OVER ()"),
                            bound(query_->limitCount, "dynamic_table_state.row_count($1)"),
                            bound(query_->limitOffset, offset_pattern)}));
        }
        if (!offset || skipped > 0)
            conditions.push_back(
                expression("$1 > $2", {number_rows("row_number() OVER ()"),
                                       bound(query_->limitOffset, offset_pattern)}));
        stage_ = scope_.subqueries.where(stage_, conditions);
    }

    Query *query_;
    Scope scope_;
    Stage *stage_ = nullptr;
    Expressions targets_; // by resno
    Vector<SortKey> order_;
};

} // namespace

Columns compute(Scope &scope, Stage *&input, const Expressions &values)
{
    Columns columns;
    Vector<Computed> plain;
    Vector<Computed> sets;
    for (Expression value : values) {
        value = scope.subqueries.attach(input, value);
        if (IsA(value, Param) && input->columns.contains(*as_column(value)))
            columns.push_back(*as_column(value));
        else
            columns.push_back(intern(expression_returns_set(value) ? sets : plain, value));
    }
    if (!sets.empty())
        input = join(input, make_stage({Kind::Function, {}, columns_of(sets), sets}));
    input = extend(input, plain);
    return columns;
}

Lowered lower_query(Query *query, Scope *parent, Subqueries &subqueries)
{
    check_stack_depth();
    return Level(query, parent, subqueries).lower();
}

} // namespace dt::plan
