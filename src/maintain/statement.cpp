#include "maintain/statement.h"

#include "maintain/join_order.h"
#include "pg/compat_rows.h"

namespace dt::maintain {
namespace {

constexpr Text statement_text = "refresh of a dynamic table";

// The planner's defaults take an index probe for a read from disk, and a scan for nearly free, so
// they would scan a table to spare a few thousand probes. All joins are planned together, so that
// the change can drive them.
constexpr Setting for_changes[] = {
    {"random_page_cost", "0.5"},    {"seq_page_cost", "1"},
    {"cpu_tuple_cost", "0.03"},     {"jit", "off"},
    {"from_collapse_limit", "256"}, {"join_collapse_limit", "256"},
    {"enable_indexscan", "on"},     {"enable_nestloop", "on"},
    {"enable_hashjoin", "on"},
};

// A plan that ran this many times longer than it took to make is not kept. Its tables may have
// grown.
constexpr int64 worth_replanning = 30;

struct Receiver {
    DestReceiver base;
    RowSink sink;
    MemoryContext scratch;
};

bool receive(TupleTableSlot *slot, DestReceiver *destination)
{
    const auto *receiver = as<Receiver>(destination);
    const Row row = row_of(slot);
    in_context(receiver->scratch, [&] { receiver->sink(row); });
    MemoryContextReset(receiver->scratch);
    return true;
}

void run(PlannedStmt *planned, QueryEnvironment *environment, RowSink sink)
{
    const auto ignore = [](DestReceiver *) {};
    Receiver receiver = {
        {receive, [](DestReceiver *, int, TupleDesc) {}, ignore, ignore, DestTuplestore},
        sink,
        make_context("dynamic_table row")};
    // The executor registers its snapshot, and then ours could no longer advance.
    PushCopiedSnapshot(GetActiveSnapshot());
    QueryDesc *query = CreateQueryDesc(planned, statement_text, GetActiveSnapshot(),
                                       InvalidSnapshot, &receiver.base, nullptr, environment, 0);
    ExecutorStart(query, 0);
    run_executor(query);
    ExecutorFinish(query);
    ExecutorEnd(query);
    FreeQueryDesc(query);
    PopActiveSnapshot();
    MemoryContextDelete(receiver.scratch);
}

PreparedStatement prepare(Callback<Query *()> write)
{
    const TimestampTz start = GetCurrentTimestamp();
    PreparedStatement statement = {.context = make_context("dynamic_table statement")};
    in_scratch_context([&] {
        with_settings(for_changes, [&] {
            with_outward_joins([&] {
                const PlannedStmt *planned = pg_plan_query(write(), statement_text, 0, nullptr);
                statement.planned =
                    in_context(statement.context, [&] { return copy_node(planned); });
            });
        });
    });
    statement.planning_time = GetCurrentTimestamp() - start;
    return statement;
}

} // namespace

void run_once(Query *query, bool may_be_parallel, RowSink sink)
{
    run(pg_plan_query(query, statement_text, may_be_parallel ? CURSOR_OPT_PARALLEL_OK : 0, nullptr),
        nullptr, sink);
}

void run_for_change(Program &program, std::optional<StatementKey> key,
                    QueryEnvironment *environment, Callback<Query *()> write, RowSink sink)
{
    Vector<PreparedStatement> &kept = program.statements;
    if (program.is_stale)
        program.forget_statements();

    // It is out of the list while it runs, and so an error frees it.
    PreparedStatement statement = {};
    PreparedStatement *known =
        key ? std::ranges::find(kept, *key, &PreparedStatement::key) : kept.end();
    if (known == kept.end()) {
        statement = prepare(write);
    } else {
        statement = std::exchange(*known, kept.back());
        kept.pop_back();
        MemoryContextSetParent(statement.context, CurrentMemoryContext);
    }

    const TimestampTz start = GetCurrentTimestamp();
    run(statement.planned, environment, sink);
    if (!key || statement.planned->transientPlan ||
        GetCurrentTimestamp() - start > worth_replanning * statement.planning_time)
        return MemoryContextDelete(statement.context);
    statement.key = *key;
    in_context(program.context, [&] { kept.push_back(statement); });
    MemoryContextSetParent(statement.context, program.context);
}

} // namespace dt::maintain
