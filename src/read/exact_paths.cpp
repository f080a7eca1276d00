// Each path that PostgreSQL's planner finds for the stored rows is wrapped in a custom path, which
// keeps its parameters and, if it can, its order. So the table's indexes serve as in a plain read.
//
// The wrapped scans keep their index conditions, but lose their filters. The custom scan applies
// all conditions itself, policies included, so no filter is run on a row that has been removed.
#include "read/exact_paths.h"

#include "catalog/graph.h"
#include "engine/statements/statement_planner.h"
#include "pg/hook.h"
#include "pg/relation.h"
#include "pg/tree.h"
#include "pg/types.h"
#include "read/exact_reads.h"
#include "read/exact_rows.h"
#include "read/exact_scan.h"

extern "C" {
#include <optimizer/inherit.h>
#include <optimizer/paths.h>
#include <optimizer/prep.h>
}

namespace dt::exact {
namespace {

Hook<planner_hook_type> planning_hook(standard_planner);
Hook<get_relation_info_hook_type> info_hook;
Hook<set_rel_pathlist_hook_type> path_hook;

bool is_for_engine = false; // of the statement that is being planned

// A sample, the target of a write and the check of a foreign key are all about stored rows.
bool gets_exact_scan(const PlannerInfo *root, const RelOptInfo *relation,
                     const RangeTblEntry *entry)
{
    return entry->rtekind == RTE_RELATION && may_read_exactly(entry->relid, is_for_engine) &&
           entry->inh == (entry->relkind == RELKIND_PARTITIONED_TABLE) && !entry->tablesample &&
           static_cast<int>(relation->relid) != root->parse->resultRelation &&
           !(InNoForceRLSOperation() && root->parse->rowMarks);
}

// Making the plan.

// Adds the condition to the keys if it equates a column with a value that is fixed during a scan.
void add_key(ScanSpec &spec, List *&values, RelOptInfo *relation, RestrictInfo *condition)
{
    const auto *call = as<OpExpr>(condition->clause);
    if (!is_opclause(call) || list_length(call->args) != 2 || condition->pseudoconstant ||
        !restriction_is_securely_promotable(condition, relation))
        return;
    const auto is_own_column = [&](Node *node) {
        return IsA(node, Var) && as<Var>(node)->varno == static_cast<int>(relation->relid);
    };
    const auto may_vary = [&](Node *node) {
        return is_own_column(node) || IsA(node, PlaceHolderVar) || IsA(node, SubPlan) ||
               IsA(node, AlternativeSubPlan);
    };
    for (int side : {0, 1}) {
        Node *column = without_relabeling(as_node(list_nth(call->args, side)));
        Node *value = as_node(list_nth(call->args, 1 - side));
        RegProcedure hashes[2] = {};
        if (!is_own_column(column) || as<Var>(column)->varattno <= 0 || any_node(value, may_vary) ||
            contain_volatile_functions(value) || !op_hashjoinable(call->opno, exprType(column)) ||
            !op_strict(call->opno) || !get_op_hash_functions(call->opno, &hashes[0], &hashes[1]))
            continue;
        spec.keys.push_back({spec.columns.index_of(as<Var>(column)->varattno), hashes[side],
                             hashes[1 - side], call->inputcollid});
        values = lappend(values, copy_node(value));
    }
}

// The columns that the scan's outputs and conditions use.
Vector<AttrNumber> used_columns(const RelOptInfo *relation, Oid relid, List *conditions)
{
    Bitmapset *used = nullptr;
    pull_varattnos(as_node(relation->reltarget->exprs), relation->relid, &used);
    pull_varattnos(as_node(conditions), relation->relid, &used);
    Vector<AttrNumber> columns;
    for (int member = -1; (member = bms_next_member(used, member)) >= 0;) {
        const auto column = static_cast<AttrNumber>(member + FirstLowInvalidHeapAttributeNumber);
        if (column > 0)
            columns.add(column);
        else if (column == InvalidAttrNumber)
            for (const FormData_pg_attribute &live : live_columns(relid))
                columns.add(live.attnum);
        else if (column != SelfItemPointerAttributeNumber && column != TableOidAttributeNumber)
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("cannot get system column \"%s\" in an exact read of \"%s\"",
                           NameStr(SystemAttributeDefinition(column)->attname),
                           get_rel_name(relid)),
                    errdetail("Rows that are not stored yet have no such column."));
    }
    return columns;
}

// Has the scan of a table or partition return these columns of all rows that it finds, and ctid.
Plan *strip_scan(PlannerInfo *root, Plan *plan, Oid relid, const Vector<AttrNumber> &columns)
{
    // A Result here tests conditions that are also tested above the custom scan.
    while (IsA(plan, Result))
        plan = plan->lefttree;
    const auto number = static_cast<int>(as<Scan>(plan)->scanrelid);
    const Oid leaf = planner_rt_fetch(number, root)->relid;
    plan->qual = NIL;
    plan->targetlist = NIL;
    for (AttrNumber column : columns + Vector<AttrNumber>{SelfItemPointerAttributeNumber}) {
        if (leaf != relid)
            column = get_attnum(leaf, get_attname(relid, column, false));
        Var *value = makeVar(number, column, InvalidOid, -1, InvalidOid, 0);
        if (column == SelfItemPointerAttributeNumber)
            value->vartype = TIDOID;
        else
            get_atttypetypmodcoll(leaf, column, &value->vartype, &value->vartypmod,
                                  &value->varcollid);
        const auto position = static_cast<AttrNumber>(list_length(plan->targetlist) + 1);
        plan->targetlist =
            lappend(plan->targetlist, makeTargetEntry(as<Expr>(value), position, nullptr, false));
    }
    return plan;
}

void add_order(ScanSpec &spec, const IndexPath *path)
{
    const IndexOptInfo *index = path->indexinfo;
    const bool is_backward = ScanDirectionIsBackward(path->indexscandir);
    for (int i = 0; i < index->nkeycolumns; i++) {
        const auto column = static_cast<AttrNumber>(index->indexkeys[i]);
        const bool descends = index->reverse_sort[i] != is_backward;
        const Oid type = index->opcintype[i];
        spec.columns.add(column);
        spec.order.push_back(
            {spec.columns.index_of(column),
             get_opfamily_member(index->sortopfamily[i], type, type,
                                 descends ? BTGreaterStrategyNumber : BTLessStrategyNumber),
             index->nulls_first[i] != is_backward});
    }
}

Plan *make_scan(PlannerInfo *root, RelOptInfo *relation, CustomPath *path, List *outputs,
                List *conditions, List *children)
{
    const Oid relid = planner_rt_fetch(relation->relid, root)->relid;
    CustomScan *scan = makeNode(CustomScan);
    scan->scan.scanrelid = relation->relid;
    scan->scan.plan.targetlist = outputs;
    scan->scan.plan.qual = extract_actual_clauses(conditions, false);
    scan->flags = path->flags;
    scan->methods = &scan_methods;

    ScanSpec spec = {used_columns(relation, relid, scan->scan.plan.qual)};
    for (RestrictInfo *condition : each<RestrictInfo>(conditions))
        add_key(spec, scan->custom_exprs, relation, condition);
    if (path->path.pathkeys)
        add_order(spec, as<IndexPath>(linitial(path->custom_paths)));
    for (Plan *child : each<Plan>(children))
        scan->custom_plans =
            lappend(scan->custom_plans, strip_scan(root, child, relid, spec.columns));
    scan->custom_private = spec.to_list();
    return &scan->scan.plan;
}

const CustomPathMethods path_methods = {.CustomName = scan_name, .PlanCustomPath = make_scan};

// Making the paths.

// Whether the added rows can be merged into the path's order: that of an index on plain columns.
bool has_simple_order(const Path *path, Oid relid)
{
    if (!path->pathkeys || !IsA(path, IndexPath) || as<IndexPath>(path)->indexorderbys)
        return false;
    const IndexOptInfo *index = as<IndexPath>(path)->indexinfo;
    const Vector<FormData_pg_attribute> columns = live_columns(relid);
    for (int i = 0; i < index->nkeycolumns; i++)
        if (!columns.any([&](const FormData_pg_attribute &column) {
                return column.attnum == index->indexkeys[i] &&
                       column.attcollation == index->indexcollations[i];
            }))
            return false;
    return true;
}

// A path that visits the heap, so that it can tell where each row is stored.
Path *through_heap(PlannerInfo *root, Path *path)
{
    switch (path->pathtype) {
    case T_SeqScan:
    case T_IndexScan:
    case T_BitmapHeapScan:
    case T_TidScan:
    case T_TidRangeScan:
        return path;
    case T_IndexOnlyScan:
        if (IndexPath *copy = make<IndexPath>(*as<IndexPath>(path));
            copy->indexclauses || path->pathkeys) {
            copy->path.pathtype = T_IndexScan;
            if (!path->param_info)
                cost_index(copy, root, 1, false);
            return &copy->path;
        }
        [[fallthrough]];
    default:
        return create_seqscan_path(root, path->parent, PATH_REQ_OUTER(path), 0);
    }
}

Path *wrap(PlannerInfo *root, RelOptInfo *relation, const Path *stored, List *scans)
{
    CustomPath *custom = makeNode(CustomPath);
    custom->path = *stored;
    custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    custom->custom_paths = scans;
    custom->methods = &path_methods;
    Path &path = custom->path;
    path.type = T_CustomPath;
    path.pathtype = T_CustomScan;
    path.param_info = get_baserel_parampathinfo(root, relation, PATH_REQ_OUTER(stored));
    path.rows = clamp_row_est(path.rows);
    path.total_cost += cpu_tuple_cost * path.rows;
    // The overlay is in the leader's memory.
    path.parallel_aware = path.parallel_safe = false;
    path.parallel_workers = 0;
    if (!has_simple_order(stored, planner_rt_fetch(relation->relid, root)->relid))
        path.pathkeys = NIL;
    return &path;
}

void add_table_paths(PlannerInfo *root, RelOptInfo *relation, const List *stored_paths)
{
    for (Path *stored : each<Path>(stored_paths)) {
        Path *scan = through_heap(root, stored);
        add_path(relation, wrap(root, relation, scan, list_of(scan)));
    }
}

// The added rows may belong to any partition, or to one that is yet to be made. So the custom scan
// stands for the whole table, which the planner must no longer take apart.
void add_partitioned_paths(PlannerInfo *root, RelOptInfo *relation, const List *stored_paths)
{
    relation->nparts = 0;
    relation->consider_partitionwise_join = false;
    relation->rows = clamp_row_est(relation->rows);
    relation->ppilist = NIL; // those of an Append may list no conditions
    for (Path *stored : each<Path>(stored_paths)) {
        if (!IsA(stored, AppendPath) && !IsA(stored, MergeAppendPath))
            continue;
        List *scans = NIL;
        for (Path *scan :
             each<Path>(IsA(stored, AppendPath) ? as<AppendPath>(stored)->subpaths
                                                : as<MergeAppendPath>(stored)->subpaths))
            scans = lappend(scans, through_heap(root, scan));
        add_path(relation, wrap(root, relation, stored, scans));
    }
    if (!relation->pathlist)
        elog(ERROR, "found no path for an exact read of a partitioned table");

    if (PlanRowMark *mark = get_plan_rowmark(root->rowMarks, relation->relid)) {
        mark->isParent = false;
        root->rowMarks =
            to_list(to_vector<PlanRowMark>(root->rowMarks).filter([&](const PlanRowMark *other) {
                return other == mark || other->prti != mark->rti;
            }));
    }
}

// Whether the relation's conditions rule out all rows, whatever partitions there are.
bool is_excluded(PlannerInfo *root, RelOptInfo *relation, RangeTblEntry *entry)
{
    if (relation->reloptkind == RELOPT_OTHER_MEMBER_REL) {
        AppendRelInfo *link = root->append_rel_array[relation->relid];
        RelOptInfo *parent = root->simple_rel_array[link->parent_relid];
        if (!apply_child_basequals(root, parent, relation, entry, link))
            return true;
    }
    return relation_excluded_by_constraints(root, relation, entry);
}

void replace_paths(PlannerInfo *root, RelOptInfo *relation, RangeTblEntry *entry);

// A UNION ALL is taken for empty if all of its branches are, and they then get no paths. But a
// branch may only have had all its partitions pruned.
void revive_branches(PlannerInfo *root, RelOptInfo *relation)
{
    List *revived = NIL;
    for (const AppendRelInfo *link : each<AppendRelInfo>(root->append_rel_list)) {
        RelOptInfo *branch = root->simple_rel_array[link->child_relid];
        if (link->parent_relid != relation->relid || !branch || !IS_DUMMY_REL(branch))
            continue;
        replace_paths(root, branch, planner_rt_fetch(link->child_relid, root));
        set_cheapest(branch);
        if (!IS_DUMMY_REL(branch))
            revived = lappend(revived, branch);
    }
    if (!revived)
        return;
    relation->pathlist = NIL;
    relation->rows = 1;
    relation->consider_parallel = false;
    add_paths_to_append_rel(root, relation, revived);
}

void replace_paths(PlannerInfo *root, RelOptInfo *relation, RangeTblEntry *entry)
{
    if (entry->rtekind == RTE_SUBQUERY && entry->inh && IS_DUMMY_REL(relation) &&
        !is_excluded(root, relation, entry))
        return revive_branches(root, relation);
    if (!gets_exact_scan(root, relation, entry) ||
        (IS_DUMMY_REL(relation) && (!entry->inh || is_excluded(root, relation, entry))))
        return;
    const List *stored_paths = std::exchange(relation->pathlist, NIL);
    relation->partial_pathlist = NIL;
    relation->consider_parallel = false;
    (entry->inh ? add_partitioned_paths : add_table_paths)(root, relation, stored_paths);
}

void set_paths(PlannerInfo *root, RelOptInfo *relation, Index number, RangeTblEntry *entry)
{
    path_hook.call_next(root, relation, number, entry);
    replace_paths(root, relation, entry);
}

// When a statement meets a concurrent update of another table, it tests its joins again with the
// same rows. An added row can't be fetched by its ctid for that, so the plan must carry a copy.
void mark_rows_by_copy(PlannerInfo *root, PlanRowMark *mark, RangeTblEntry *entry)
{
    if (RowMarkRequiresRowShareLock(mark->markType))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot lock rows in an exact read of \"%s\"", get_rel_name(entry->relid)),
                errhint("Lock the rows of its sources instead."));
    mark->markType = ROW_MARK_COPY;
    mark->allMarkTypes |= 1 << ROW_MARK_COPY;
    Var *row = makeWholeRowVar(entry, static_cast<int>(mark->rti), 0, false);
    const auto position = static_cast<AttrNumber>(list_length(root->processed_tlist) + 1);
    root->processed_tlist = lappend(
        root->processed_tlist,
        makeTargetEntry(as<Expr>(row), position, psprintf("wholerow%u", mark->rowmarkId), true));
}

// No constraint has been checked for an added row, so the planner must draw no conclusions from
// one. It draws none from a deferred unique index, but still uses that for its estimates.
void distrust_constraints(RelOptInfo *relation)
{
    // There is no such switch for one relation. plan_statement() puts it back.
    if (constraint_exclusion == CONSTRAINT_EXCLUSION_ON ||
        relation->reloptkind == RELOPT_OTHER_MEMBER_REL)
        constraint_exclusion = CONSTRAINT_EXCLUSION_OFF;
    for (IndexOptInfo *index : each<IndexOptInfo>(relation->indexlist))
        index->immediate = false;
#if PG_VERSION_NUM >= 170000
    relation->notnullattnums = nullptr;
#endif
}

void describe_relation(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *relation)
{
    info_hook.call_next(root, relid, is_parent, relation);
    RangeTblEntry *entry = planner_rt_fetch(relation->relid, root);
    if (!gets_exact_scan(root, relation, entry))
        return;
    distrust_constraints(relation);
    if (PlanRowMark *mark = get_plan_rowmark(root->rowMarks, relation->relid);
        mark && relation->reloptkind == RELOPT_BASEREL)
        mark_rows_by_copy(root, mark, entry);
}

// As for a view, the sources must be locked before the statement takes its snapshot. Otherwise it
// could wait for a TRUNCATE and a reload, and then see neither the old rows nor the new ones. The
// range table is what a cached plan locks. Views are locked so that all scans use one definition.
void lock_sources_with_plan(PlannedStmt *planned, const Vector<Oid> &tables)
{
    const auto is_read_exactly = [&](const PipelineNode &node) {
        return tables.contains(node.relid()) || is_followed(node.relid());
    };
    Vector<Oid> sources;
    for (const PipelineNode *node : nodes_upstream(tables, is_read_exactly))
        for (Oid input : node->views + node->inputs)
            if (lock_if_exists(input))
                sources.append(has_subclass(input) ? to_vector<Oid>(find_all_inheritors(
                                                         input, AccessShareLock, nullptr))
                                                   : Vector{input});
    for (Oid source : sources) {
        RangeTblEntry *entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_RELATION;
        entry->relid = source;
        entry->relkind = get_rel_relkind(source);
        entry->rellockmode = AccessShareLock;
        entry->eref = makeAlias("source", NIL);
        planned->rtable = lappend(planned->rtable, entry);
        planned->relationOids = lappend_oid(planned->relationOids, source);
    }
}

PlannedStmt *plan_statement(Query *query, Text source, int options, ParamListInfo parameters)
{
    const bool is_ours = engine::is_planning_statement(query);
    PlannedStmt *planned = nullptr;
    const bool was_for_engine = std::exchange(is_for_engine, is_ours);
    const int exclusion = constraint_exclusion;
    always_leaving([&] { planned = planning_hook.call_next(query, source, options, parameters); },
                   [&] {
                       is_for_engine = was_for_engine;
                       constraint_exclusion = exclusion;
                   });
    if (is_ours)
        return planned;

    Vector<Oid> tables;
    for (const RangeTblEntry *entry : each<RangeTblEntry>(planned->rtable))
        if (entry->rtekind == RTE_RELATION && is_requested(entry->relid))
            tables.add(entry->relid);
    if (!tables.empty())
        lock_sources_with_plan(planned, tables);
    return planned;
}

} // namespace

void install_path_hooks()
{
    planning_hook.install(planner_hook, plan_statement);
    info_hook.install(get_relation_info_hook, describe_relation);
    path_hook.install(set_rel_pathlist_hook, set_paths);
}

} // namespace dt::exact
