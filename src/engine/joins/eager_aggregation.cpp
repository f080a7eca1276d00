// Finds the aggregates that can be split around a join, and splits them.
#include "engine/joins/eager_aggregation.h"

#include "engine/aggregates/registry.h"
#include "engine/joins/join_search.h"
#include "engine/lookups/source_copies.h"
#include "engine/lookups/source_statistics.h"
#include "engine/physical_planner.h"
#include "planner/keys.h"

namespace dt::engine {
namespace {

// The search for a source is repeated for each aggregate, and each node on the way is copied.
constexpr size_t max_path = 32;

// Of a source's keys, for grouping it below a left join to pay.
constexpr double min_matched_share = 0.5;

bool is_plain_node(Rel rel)
{
    return rel->is<Filter>() || (rel->is<Project>() && rel->as<Project>().barrier == Barrier::None);
}

Rel below_plain_nodes(Rel rel)
{
    while (is_plain_node(rel))
        rel = rel->input();
    return rel;
}

// One way to split an aggregate. The path leads from its input down to a source.
class Split {
public:
    Split(const Aggregate &groups, const Vector<Rel> &path)
        : groups_(groups), path_(path), source_(path.back())
    {
        const Join &join = path[path.size() - 2]->as<Join>();
        searched_ = join_keys(source_, join.conditions);
        for (size_t i = 0; i + 1 < path.size(); i++)
            is_nullable_ = is_nullable_ || (path[i]->is<Join>() && path[i]->as<Join>().is_left &&
                                            path[i]->input(0) != path[i + 1]);
    }

    // Whether the calls can be split, and nothing else needs more of the source than its join key.
    bool prepare()
    {
        if (searched_.empty() ||
            !searched_.all([](Expression value) { return as_column(value).has_value(); }) ||
            !keys().all(equal_means_identical) || is_unique_on(source_, keys()) ||
            !groups_.computed.all([&](const Computed &call) { return add(call); }))
            return false;
        Columns used = either(
            groups_.keys, columns_in(kept_.map([](const Computed &call) { return call.value; })));
        for (size_t i = 0; i + 1 < path_.size(); i++)
            used = either(std::move(used), either(columns_read(path_[i], computed_by(path_[i])),
                                                  path_[i]->inputs.back()->free));
        return includes(keys(), both(used, source_->columns));
    }

    bool spares_a_copy() const
    {
        return is_worth_indexing(unindexed_sources(source_, {searched_}));
    }

    // A left join has to count each row's matches anyway. If those counts are the query's groups,
    // one state table can do for both. That is a loss where most of the source matches nothing,
    // since its totals change more often than its counts.
    bool spares_a_state_table() const
    {
        const Join &join = path_[path_.size() - 2]->as<Join>();
        return join.is_left && join.input(1) == source_ && may_keep_most_keys(join) &&
               has_one_row_in_each(joined());
    }

    Rel apply() const
    {
        Rel rel = joined();
        const Vector<Computed> calls = kept_ + merges_;
        if (has_one_row_in_each(rel))
            rel = project(rel, groups_.keys, calls.map([](const Computed &call) {
                return Computed{call.column, only_value(call)};
            }));
        else
            rel = aggregate(rel, groups_.keys, calls, groups_.carried);
        return project(rel, without(groups_.columns, columns_of(results_)), results_);
    }

private:
    Columns keys() const { return either({}, columns_in(searched_)); }

    // Whether no filter drops rows of the left side, and that is not known to be much too small to
    // have a row for each key of the source.
    bool may_keep_most_keys(const Join &join) const
    {
        Rel left = join.input(0);
        while (left->is<Project>())
            left = left->input();
        if (!left->is<Scan>() || path_.any([&](Rel rel) {
                return rel != source_ && rel != &join && !rel->is<Project>();
            }))
            return false;
        const std::optional<GroupSize> typical = typical_group(below_plain_nodes(source_), keys());
        return !typical || estimated_rows(sources_of(left)) * typical->share >= min_matched_share;
    }

    // The aggregate's input, with the source grouped.
    Rel joined() const
    {
        Rel rel = aggregate(source_, keys(), partials_);
        for (size_t i = path_.size() - 1; i-- > 0;)
            rel = edited(path_[i], [&](RelNode &draft) {
                draft.inputs[draft.inputs.index_of(path_[i + 1])] = rel;
                draft.columns = without(draft.columns, without(source_->columns, keys())) +
                                columns_of(partials_);
            });
        return rel;
    }

    // Whether each of the query's groups is one of these rows, and so needs no more aggregating.
    bool has_one_row_in_each(Rel rows) const
    {
        return !groups_.keys.empty() && kept_.empty() && is_unique_on(rows, groups_.keys);
    }

    // What a merging call gives for a group of one row.
    static Expression only_value(const Computed &merge)
    {
        const Expression value = Call(merge.value).argument();
        return exprType(value) == merge.column.type ? value : expression("$1::numeric", {value});
    }

    // Adds the call below the join, and returns the column that merges its results above.
    Column merged(Expression call, Text merge_pattern)
    {
        return intern(merges_, expression(merge_pattern, {intern(partials_, call)}));
    }

    Expression filtered_like(const Call &call, Text pattern) const
    {
        Expression partial = expression(pattern, {call.argument()});
        as<Aggref>(partial)->aggfilter = call.node->aggfilter;
        return partial;
    }

    bool add(const Computed &item)
    {
        if (!IsA(item.value, Aggref))
            return false;
        const Call call(item.value);
        const bool is_extremum = call.is_builtin("min") || call.is_builtin("max");
        if (call.node->aggkind != AGGKIND_NORMAL || call.node->aggorder)
            return false;
        if (!includes(source_->columns, columns_in(item.value)) || call.node->aggdistinct) {
            // The number of times that a row occurs makes no difference to these.
            kept_.push_back(item);
            return is_extremum || call.node->aggdistinct || groups_.carried.contains(item.column);
        }
        // An outer join's padded row has no partial result, so it must count for nothing.
        if (!is_harmless(item.value) ||
            (is_nullable_ &&
             (call.node->aggfilter || (call.node->args && !as_column(call.argument())))))
            return false;

        const bool is_exact = call.node->args && is_exact_number(call.argument_type());
        Expression result = nullptr;
        if (call.is_builtin("count")) {
            Text merge = is_nullable_ && !call.node->args ? "sum(coalesce($1, 1))" : "sum($1)";
            result = expression("coalesce($1, 0)::bigint", {merged(item.value, merge)});
        } else if (call.is_builtin("sum") && is_exact) {
            result = expression(item.column.type == INT8OID ? "$1::bigint" : "$1",
                                {merged(item.value, "sum($1)")});
        } else if (call.is_builtin("avg") && is_exact) {
            result = expression("$1 / nullif($2, 0)",
                                {merged(filtered_like(call, "sum($1)"), "sum($1)"),
                                 merged(filtered_like(call, "count($1)"), "sum($1)")});
        } else if (is_extremum) {
            result = intern(merges_, call.over(intern(partials_, item.value)));
        } else {
            return false;
        }
        results_.push_back({item.column, result});
        return true;
    }

    const Aggregate &groups_;
    Vector<Rel> path_;
    Rel source_;
    Expressions searched_;
    bool is_nullable_ = false;
    Vector<Computed> partials_; // the calls below the join
    Vector<Computed> merges_;   // those over their results
    Vector<Computed> kept_;     // those that stay as they are
    Vector<Computed> results_;
};

class Rewriter {
public:
    Rewriter(Policy policy, bool &has_choice) : policy_(policy), has_choice_(has_choice) {}

    // Extends the path, and returns the split aggregate or null.
    Rel split(const Aggregate &groups, const Vector<Rel> &path)
    {
        count_work(path.size());
        Rel last = path.back();
        if (path.size() > max_path || last->is_constant || !last->free.empty() ||
            last->reads_work_table)
            return nullptr;
        if (below_plain_nodes(last)->is<Scan>())
            return path.size() > 1 && path[path.size() - 2]->is<Join>() ? try_path(groups, path)
                                                                        : nullptr;
        if (!is_plain_node(last) && !last->is<Join>())
            return nullptr;
        for (Rel input : last->inputs)
            if (Rel rewritten = split(groups, path + Vector<Rel>{input}))
                return rewritten;
        return nullptr;
    }

private:
    Rel try_path(const Aggregate &groups, const Vector<Rel> &path)
    {
        Split candidate(groups, path);
        if (path[path.size() - 2]->inputs.any([](Rel input) { return input->is_constant; }) ||
            !candidate.prepare())
            return nullptr;
        has_choice_ = true;
        const bool is_wanted = policy_ == Policy::Always ||
                               (policy_ == Policy::WhereSuitable &&
                                (candidate.spares_a_state_table() || candidate.spares_a_copy()));
        return is_wanted ? candidate.apply() : nullptr;
    }

    Policy policy_;
    bool &has_choice_;
};

} // namespace

bool is_harmless(Expression value)
{
    return !any_node(value, [](Node *node) {
        if (IsA(node, FuncExpr))
            return as<FuncExpr>(node)->funcformat != COERCE_IMPLICIT_CAST;
        if (IsA(node, OpExpr)) {
            const auto *call = as<OpExpr>(node);
            Text name = get_opname(call->opno);
            const bool has_fixed_divisor =
                same_text(name, "/") && columns_in(operand(node, 1)).empty();
            return call->opno >= FirstNormalObjectId ||
                   (std::strpbrk(name, "/%^~") != nullptr && !has_fixed_divisor);
        }
        return IsA(node, CoerceViaIO) || IsA(node, CoerceToDomain) || IsA(node, SubLink);
    });
}

Rel aggregate_eagerly(Rel root, Policy policy, bool &has_choice)
{
    Rewriter rewriter(policy, has_choice);
    RelMap<Rel> rewritten;
    for (Rel rel : nodes_below(root)) {
        const Vector<Rel> inputs = rel->inputs.map([&](Rel input) { return rewritten[input]; });
        Rel node = inputs == rel->inputs ? rel : with_inputs(rel, inputs);
        Rel split = node->is<Aggregate>() ? rewriter.split(node->as<Aggregate>(), inputs) : nullptr;
        rewritten[rel] = split ? split : node;
    }
    return rewritten[root];
}

} // namespace dt::engine
