#include "maintain/build.h"

#include "maintain/kept.h"
#include "maintain/result.h"
#include "maintain/staging.h"
#include "pg/failure_point.h"
#include "plan/sql.h"
#include "refresh/progress.h"

namespace dt::maintain {
namespace {

Query *query_for(const Program &program, const plan::Stage *stage, const plan::Columns &columns)
{
    plan::Sql sql(program.relid);
    Text select = sql.select(columns, {});
    return sql.analyse(format("{} FROM {} t", select, sql.rows(stage)), nullptr);
}

void start_afresh(Program &program)
{
    program.forget_statements();
    program.kept_tables.clear();
    drop_kept_tables(program.relid);
    finish_command();
    reach(FailurePoint::HelpersDropped);
}

void build_kept_table(const Program &program, const plan::Stage *stage)
{
    const Oid relid = create_kept_table(program, stage);
    finish_command();
    load_table(relid, query_for(program, stage->input(), stage->input()->columns), true);
    finish_command();
    index_kept_table(program, stage, relid);
    finish_command();
    reach(FailurePoint::HelperBuilt);
}

WriteCounts write(Program &program, const Definition &definition, Query *query, Reshape reshape)
{
    return reshape ? replace_staged(program, definition, query, *reshape)
                   : replace_result(program, definition, query);
}

} // namespace

WriteCounts recompute(Program &program, const Definition &definition, Reshape reshape)
{
    start_afresh(program);
    return write(program, definition, copy_node(program.plan.query), reshape);
}

WriteCounts rebuild(Program &program, const Definition &definition, Reshape reshape)
{
    start_afresh(program);
    report_phase("building helper tables");
    const plan::Stage *root = program.root();
    for (const plan::Stage *stage : program.plan.stages)
        if (program.has_helper_table(stage))
            in_scratch_context([&] { build_kept_table(program, stage); });
    return write(
        program, definition,
        query_for(program, program.result_is_kept ? root->input() : root, program.plan.outputs),
        reshape);
}

} // namespace dt::maintain
