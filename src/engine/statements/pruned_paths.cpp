// Costs a lookup by the partition key as a search of one partition. PostgreSQL's executor skips the
// partitions that an outer row rules out, but its planner costs the lookup as if it visited them
// all, and with many partitions would rather scan the whole table.
#include "engine/statements/statement_planner.h"
#include "pg/list.h"
#include "pg/types.h"

extern "C" {
#include <optimizer/joininfo.h>
}

namespace dt::engine {
namespace {

// Whether the join clause equates this column of the partition key to something.
bool pins_key(const RestrictInfo *clause, const RelOptInfo *relation, int column)
{
    if (!list_member_oid(clause->mergeopfamilies, relation->part_scheme->partopfamily[column]))
        return false;
    return to_vector<Node>(as<OpExpr>(clause->clause)->args).any([&](Node *operand) {
        return list_member(relation->partexprs[column], without_relabeling(operand));
    });
}

bool pins_partition(PlannerInfo *root, RelOptInfo *relation, Relids outer)
{
    const Vector<RestrictInfo *> clauses =
        to_vector<RestrictInfo>(get_baserel_parampathinfo(root, relation, outer)->ppi_clauses);
    for (int column = 0; column < relation->part_scheme->partnatts; column++)
        if (!clauses.any([&](RestrictInfo *clause) { return pins_key(clause, relation, column); }))
            return false;
    return true;
}

// Null if the partition has no path that can take the outer row.
Path *cheapest_search(PlannerInfo *root, const RelOptInfo *partition, Relids outer)
{
    Path *best = nullptr;
    for (Path *path : each<Path>(partition->pathlist)) {
        if (!bms_equal(PATH_REQ_OUTER(path), outer))
            path = reparameterize_path(root, path, outer, 1);
        if (path && (!best || path->total_cost < best->total_cost))
            best = path;
    }
    return best;
}

void add_pruned_path(PlannerInfo *root, RelOptInfo *relation, Relids outer)
{
    List *searches = NIL;
    for (RelOptInfo *partition : std::span(relation->part_rels, relation->nparts)) {
        if (!partition || is_dummy_rel(partition))
            continue;
        Path *search = cheapest_search(root, partition, outer);
        if (!search)
            return;
        searches = lappend(searches, search);
    }
    const int count = list_length(searches);
    if (count < 2)
        return;
    Path *path = &create_append_path(root, relation, searches, NIL, NIL, outer, 0, false, -1)->path;
    path->rows = clamp_row_est(path->rows / count);
    path->total_cost = std::max(path->startup_cost, path->total_cost / count);
    add_path(relation, path);
}

} // namespace

void add_pruned_paths(PlannerInfo *root, RelOptInfo *relation)
{
    if (!enable_partition_pruning || relation->reloptkind != RELOPT_BASEREL ||
        !IS_PARTITIONED_REL(relation) || !bms_is_empty(relation->lateral_relids))
        return;
    for (RelOptInfo *outer : std::span(root->simple_rel_array, root->simple_rel_array_size))
        if (outer && outer != relation && outer->reloptkind == RELOPT_BASEREL &&
            have_relevant_joinclause(root, relation, outer) &&
            pins_partition(root, relation, outer->relids))
            add_pruned_path(root, relation, outer->relids);
}

} // namespace dt::engine
