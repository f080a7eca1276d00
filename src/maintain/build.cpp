#include "maintain/build.h"

#include "catalog/analysis.h"
#include "maintain/indexes.h"
#include "maintain/kept.h"
#include "maintain/statement.h"
#include "pg/relation.h"
#include "plan/sql.h"
#include "refresh/progress.h"
#include "syntax/parse.h"

namespace dt::maintain {
namespace {

Query *query_for(const Program &program, const plan::Stage *stage, const plan::Columns &columns)
{
    plan::Sql sql(program.relid);
    Text select = sql.select(columns, {});
    return sql.analyse(format("{} FROM {} t", select, sql.rows(stage)), nullptr);
}

// The query's rows in the order of CLUSTER BY, whose expressions name the result's columns.
Query *in_cluster_order(Query *query, const Definition &definition)
{
    if (definition.options.cluster_by.empty())
        return query;
    const Vector<FormData_pg_attribute> columns = live_columns(definition.relid);
    const Vector<TargetEntry *> outputs = query_outputs(query);
    for (size_t i = 0; i < outputs.size(); i++)
        outputs[i]->resname = pstrdup(NameStr(columns[i].attname));

    ParseState *pstate = make_parsestate(nullptr);
    Query *sorted = select_from(pstate, query, get_rel_name(definition.relid));
    addNSItemToQuery(pstate, GetNSItemByRangeTablePosn(pstate, 1, 0), false, false, false);
    List *keys = NIL;
    for (Text key : definition.options.cluster_by) {
        SortBy *order = makeNode(SortBy);
        order->node = syntax::parse_expression(key);
        order->location = -1;
        keys = lappend(keys, order);
    }
    sorted->sortClause =
        transformSortClause(pstate, keys, &sorted->targetList, EXPR_KIND_ORDER_BY, true);
    assign_query_collations(pstate, sorted);
    return sorted;
}

void load(RowTable &table, Query *query)
{
    run_once(query, table.is_bare(), [&](Row row) {
        table.insert(row);
        report_rows(1);
    });
}

WriteCounts write_result(Program &program, const Definition &definition, Query *query)
{
    RowTable table(program.relid, {}, InvalidOid);
    if (table.has_no_pages()) {
        report_phase("writing the result");
        load(table, in_cluster_order(query, definition));
    } else {
        report_phase("comparing with the result");
        ChangeSorter change(table.type(), program.plan.key);
        run_once(query, true, [&](Row row) {
            change.add(row, 1);
            report_rows(1);
        });
        table.scan([&](Row row, const ItemPointerData &location) {
            change.add(row, -1, &location);
            return true;
        });
        report_phase("writing the result");
        write_change(change, program.plan.key, table);
    }
    table.close();
    finish_command();

    report_phase("indexing the result");
    ensure_result_indexes(program, definition);
    finish_command();
    return table.counts();
}

void start_afresh(Program &program)
{
    program.forget_statements();
    program.kept_tables.clear();
    drop_kept_tables(program.relid);
    finish_command();
}

void build_kept_table(const Program &program, const plan::Stage *stage)
{
    const Oid relid = create_kept_table(program, stage);
    finish_command();
    RowTable table(relid, {}, InvalidOid);
    load(table, query_for(program, stage->input(), stage->input()->columns));
    table.close();
    finish_command();
    index_kept_table(program, stage, relid);
    finish_command();
}

} // namespace

WriteCounts recompute(Program &program, const Definition &definition)
{
    start_afresh(program);
    return write_result(program, definition, copy_node(program.plan.query));
}

WriteCounts rebuild(Program &program, const Definition &definition)
{
    start_afresh(program);
    report_phase("building helper tables");
    const plan::Stage *root = program.root();
    for (const plan::Stage *stage : program.plan.stages)
        if (stage->is_kept() && !(program.result_is_kept && stage == root))
            in_scratch_context([&] { build_kept_table(program, stage); });
    return write_result(
        program, definition,
        query_for(program, program.result_is_kept ? root->input() : root, program.plan.outputs));
}

} // namespace dt::maintain
