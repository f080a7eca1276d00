// Describes a plan's operators and its missing indexes, in terms of the query's own names.
#include "engine/explain.h"

#include "engine/joins/fan_out.h"
#include "engine/lookups/source_copies.h"
#include "engine/lookups/source_statistics.h"
#include "engine/operator.h"
#include "engine/state_tables.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "planner/time/clock_text.h"
#include "storage/state_table.h"

namespace dt::engine {
namespace {

// A larger expression is no help as a name.
constexpr int max_named_nodes = 200;

Text text_over_table(const Scan &scan, Expression value)
{
    return deparse_expression(over_table(scan, scan.relid, without_time_checks(value)),
                              deparse_context_for(get_rel_name(scan.relid), scan.relid), false,
                              false);
}

Text size_text(double bytes)
{
    return TextDatumGetCString(
        DirectFunctionCall1(pg_size_pretty, Int64GetDatum(static_cast<int64>(bytes))));
}

Text where_stored(const CompiledPlan &compiled, const Operator *op)
{
    for (const StatefulOperator *stateful : compiled.plan.stateful) {
        if (stateful != op)
            continue;
        if (is_stored_in_result(compiled, *stateful))
            return ", stored in the result itself";
        const Oid table =
            find_state_relation(StateTable{compiled.relid, stateful->table_number}.name());
        return OidIsValid(table)
                   ? format(", stored in a state table of {}", size_text(stored_bytes({table})))
                   : ", to be stored in a state table";
    }
    return "";
}

Text missing_index(const Scan &scan, const Expressions &lookup)
{
    Expressions indexable = lookup.filter(can_be_indexed);
    // An index on only some of the values is no use if they leave too many rows.
    if (indexable.size() < lookup.size() &&
        rows_for_each(scan.relid, indexable.map([&](Expression value) {
            return over_table(scan, scan.relid, value);
        })) > max_rows_to_filter)
        indexable.clear();
    Text values = join((indexable.empty() ? lookup : indexable).map([&](Expression value) {
        return format(as_column(value) ? "{}" : "({})", text_over_table(scan, value));
    }));
    Text table = qualified_name(scan.relid);
    return indexable.empty()
               ? format("{} is searched by {}, which no index can hold.", table, values)
               : format("CREATE INDEX ON {} ({});", table, values);
}

// The suffix is appended to the name of each operator's work.
Vector<Description> describe_each(const Plan &plan, const Vector<Text> &output_names,
                                  Callback<Text(const Operator *)> suffix)
{
    const Describer describer(plan, output_names);
    Vector<Description> descriptions;
    MemoryContext context = CurrentMemoryContext;
    const Vector<bool> is_aggregated = find_aggregated(plan);
    const auto add = [&](const Description &found, Text ending) {
        in_context(context, [&] {
            descriptions.push_back(
                {format("{}{}", found.work, ending), pstrdup(found.cost), found.is_cliff});
        });
    };
    for (const Operator *op : plan.operators)
        in_scratch_context([&] {
            CHECK_FOR_INTERRUPTS();
            const std::optional<Description> own = op->describe(describer);
            if (own)
                add(*own, suffix(op));
            if (own && !own->is_cliff && is_aggregated[op->number])
                if (const std::optional<Description> fan_out = describe_fan_out(*op))
                    add(*fan_out, "");
            if (plan.copies.any([&](const SourceCopy &copy) {
                    return copy.op == op && is_worth_indexing(copy.unindexed, copy.scans);
                }))
                add({format("An indexed copy of {}", Describer::origin(op->rel)),
                     "A changed row is written to it. It stands in for an index that the source "
                     "lacks."},
                    "");
        });
    const auto name = [](Oid relid) { return quote_identifier(get_rel_name(relid)); };
    if (!plan.function_sources.empty())
        descriptions.push_back(
            {format("Calls of functions that read {}", join(plan.function_sources.map(name))),
             "A change to the columns that they read recomputes the whole table. An SQL function "
             "that is one SELECT can be maintained as a join instead.",
             true});
    return descriptions;
}

} // namespace

Text Describer::origin(Rel rel)
{
    Vector<Oid> tables;
    for (Rel below : nodes_below(rel))
        if (below->is<Scan>())
            tables.add(below->as<Scan>().relid);
    if (tables.empty())
        return rel->reads_work_table ? "the rows of a recursion" : "computed values";
    while (rel->inputs.size() == 1 && !rel->is<Materialize>())
        rel = rel->input();
    Text names = join(tables.map([](Oid relid) { return quote_identifier(get_rel_name(relid)); }));
    return rel->is<Scan>() ? names : format("rows from {}", names);
}

// The column as an expression over source columns, or null if that expression is too large.
Expression Describer::unfolded(const Column &column) const
{
    Expression value = column;
    Columns used = {column};
    for (size_t i = plan_.nodes.size(); i-- > 0;) {
        Rel rel = plan_.nodes[i];
        for (const Computed &item : computed_by(rel))
            if ((rel->is<Project>() || rel->is<Clock>()) && !IsA(item.value, Const) &&
                used.contains(item.column)) {
                value = substitute(value, {item});
                int nodes = 0;
                if (any_node(value, [&](Node *) { return ++nodes > max_named_nodes; }))
                    return nullptr;
                used = columns_in(value);
            }
    }
    return value;
}

Text Describer::name(const Column &column) const
{
    if (const int place = plan_.outputs.index_of(column); place >= 0)
        return output_names_[place];
    const Expression value = unfolded(column);
    for (Rel rel : plan_.nodes)
        if (const Scan *scan = value && rel->is<Scan>() ? &rel->as<Scan>() : nullptr;
            scan && uses_any(value, scan->positions) &&
            includes(scan->positions, columns_in(value)))
            return text_over_table(*scan, value);
    return "a computed value";
}

Text Describer::for_each(const Columns &keys) const
{
    if (keys.empty())
        return "";
    return format(" for each {}", join(keys.map([&](const Column &key) { return name(key); })));
}

Vector<Text> quoted_output_names(const Query *query)
{
    Vector<Text> names;
    for (const TargetEntry *target : each<TargetEntry>(query->targetList))
        if (!target->resjunk)
            names.push_back(quote_identifier(target->resname));
    return names;
}

Vector<Description> describe_operators(const CompiledPlan &compiled,
                                       const Vector<Text> &output_names)
{
    return describe_each(compiled.plan, output_names,
                         [&](const Operator *op) { return where_stored(compiled, op); });
}

Vector<Text> describe_cliffs(const Plan &plan, const Vector<Text> &output_names)
{
    return describe_each(plan, output_names, [](const Operator *) -> Text { return ""; })
        .filter([](const Description &found) { return found.is_cliff; })
        .map([](const Description &found) { return format("{}. {}", found.work, found.cost); });
}

Vector<Text> describe_missing_indexes(const Plan &plan)
{
    Vector<Text> sentences;
    for (const auto &[scan, search] : plan.missing_indexes) {
        Text sentence = missing_index(*scan, searched_values(search));
        if (!contains_text(sentences, sentence))
            sentences.push_back(sentence);
    }
    return sentences;
}

} // namespace dt::engine
