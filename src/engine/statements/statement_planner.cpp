// The settings and planner hooks under which a refresh's statements are planned.
#include "engine/statements/statement_planner.h"

#include "pg/hook.h"

// Not in postgres.h, since GEQO's types have such names as Pool.
extern "C" {
#include <optimizer/geqo.h>
#include <optimizer/paths.h>
}

namespace dt::engine {
namespace {

// The planner's defaults take an index probe for a read from disk, and a scan for nearly free, so
// they would scan a table to spare a few thousand probes. With cheap probes, an index entry must
// cost as much as a row, or else reading a whole table through an index would seem to beat a scan.
// All joins are planned together, so that the delta can drive them.
constexpr Setting for_deltas[] = {
    {"random_page_cost", "0.5"},
    {"seq_page_cost", "1"},
    {"cpu_tuple_cost", "0.03"},
    {"cpu_index_tuple_cost", "0.03"},
    {"jit", "off"},
    {"from_collapse_limit", "256"},
    {"join_collapse_limit", "256"},
    {"enable_indexscan", "on"},
    {"enable_nestloop", "on"},
    {"enable_hashjoin", "on"},
};

// Past this many relations, the search for a join order takes far longer than the join.
constexpr int max_searched = 7;

Hook<join_search_hook_type> search_hook([](PlannerInfo *root, int count, List *relations) {
    return (count >= geqo_threshold ? geqo : standard_join_search)(root, count, relations);
});
Hook<set_rel_pathlist_hook_type> path_hook;

RelOptInfo *search_joins(PlannerInfo *root, int count, List *relations)
{
    if (RelOptInfo *joined = count > max_searched ? join_outward(root, relations) : nullptr)
        return joined;
    return search_hook.call_next(root, count, relations);
}

void add_paths(PlannerInfo *root, RelOptInfo *relation, Index number, RangeTblEntry *entry)
{
    add_pruned_paths(root, relation);
    path_hook.call_next(root, relation, number, entry);
}

// The hooks are there only meanwhile, so that no other query's plan changes.
void with_hooks(Callback<void()> body)
{
    search_hook.while_installed(join_search_hook, search_joins, [&] {
        path_hook.while_installed(set_rel_pathlist_hook, add_paths, body);
    });
}

} // namespace

PlannedStmt *plan_for_delta(Query *query, const char *source_text)
{
    PlannedStmt *planned = nullptr;
    with_settings(for_deltas, [&] {
        with_hooks([&] { planned = plan_under_snapshot(query, source_text, 0); });
    });
    return planned;
}

} // namespace dt::engine
