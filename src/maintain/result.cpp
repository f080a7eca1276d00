#include "maintain/result.h"

#include "catalog/analysis.h"
#include "maintain/indexes.h"
#include "maintain/statement.h"
#include "pg/relation.h"
#include "refresh/progress.h"
#include "syntax/parse.h"

namespace dt::maintain {
namespace {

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

WriteCounts write_difference(const Program &program, Query *query)
{
    report_phase("comparing with the result");
    RowTable table(program.relid, {}, InvalidOid);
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
    table.close();
    return table.counts();
}

} // namespace

WriteCounts load_table(Oid relid, Query *query, bool will_be_updated)
{
    WriteCounts counts;
    const auto load = [&] {
        RowTable table(relid, {}, InvalidOid);
        run_once(query, table.is_bare(), [&](Row row) {
            table.insert(row);
            report_rows(1);
        });
        table.close();
        counts = table.counts();
    };
    if (will_be_updated)
        with_spare_room(relid, load);
    else
        load();
    return counts;
}

bool change_result(Program &program, Callback<void(ChangeSink)> fill, WriteCounts &counts)
{
    const Places &key = program.plan.key;
    ChangeSorter change(program.result_type, key);
    bool is_empty = true;
    fill([&](Row row, int64 weight) {
        change.add(row, weight);
        is_empty = false;
    });
    if (is_empty) {
        change.finish([](const NetRow &) {});
        return true;
    }
    RowTable table(program.relid, key, *program.result_index);
    const bool is_whole = write_change(change, key, table);
    table.close();
    finish_command();
    counts = table.counts();
    return is_whole;
}

WriteCounts replace_result(Program &program, const Definition &definition, Query *query)
{
    WriteCounts counts;
    if (has_no_pages(program.relid)) {
        report_phase("writing the result");
        counts = load_table(program.relid, in_cluster_order(query, definition),
                            program.is_incremental() && !program.result_keys().empty());
    } else {
        counts = write_difference(program, query);
    }
    finish_command();

    report_phase("indexing the result");
    ensure_result_indexes(program, definition);
    finish_command();
    return counts;
}

} // namespace dt::maintain
