#include "streams/consumption.h"

#include "catalog/lookup.h"
#include "pg/hook.h"
#include "pg/trigger.h"
#include "streams/rows.h"
#include "streams/unconsumed.h"

namespace dt {
namespace {

Hook<ExecutorStart_hook_type> start_hook(standard_ExecutorStart);
Hook<ExecutorRun_hook_type> run_hook(standard_ExecutorRun);
Hook<ExecutorFinish_hook_type> finish_hook(standard_ExecutorFinish);

// How many writing statements are running, one inside another.
int writer_depth = 0;

// The streams that the outermost writing statement has consumed, so that a function which it calls
// for each row consumes them only once.
Vector<Oid> consumed_by_writer; // in TopMemoryContext

// The refresh of a dynamic table or of a materialized view writes, but only reads a stream.
bool is_users_statement(int flags)
{
    return !(flags & (EXEC_FLAG_EXPLAIN_ONLY | EXEC_FLAG_WITH_NO_DATA)) &&
           !InSecurityRestrictedOperation();
}

bool modifies_tables(const QueryDesc *query)
{
    return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

bool creates_table(const QueryDesc *query)
{
    return query->dest->mydest == DestIntoRel;
}

// The streams that the statement names. It uses the range table, since "WHERE false" leaves no scan
// in the plan and must still consume the stream.
Vector<Oid> streams_of(const QueryDesc *query)
{
    Vector<Oid> streams;
    for (const RangeTblEntry *entry : each<RangeTblEntry>(query->plannedstmt->rtable))
        if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_FOREIGN_TABLE &&
            is_stream(entry->relid))
            streams.add(entry->relid);
    std::ranges::sort(streams);
    return streams;
}

void consume(Oid stream)
{
    PreventCommandIfReadOnly("a statement that consumes a stream");
    require_foreign_object(ForeignKind::Stream, stream, Standing::Operator);
    consume_stream(stream);
    note_consumed(stream);
}

void on_subtransaction(SubXactEvent event, SubTransactionId, SubTransactionId, void *)
{
    if (event == SUBXACT_EVENT_ABORT_SUB)
        consumed_by_writer.clear();
}

void consume_streams(const QueryDesc *query)
{
    for (Oid stream : streams_of(query)) {
        if (consumed_by_writer.contains(stream) && count_rows_read(stream))
            continue;
        PushActiveSnapshot(query->snapshot);
        consume(stream);
        PopActiveSnapshot();
        in_context(TopMemoryContext, [&] { consumed_by_writer.add(stream); });
    }
}

void as_writer(Callback<void()> body)
{
    writer_depth++;
    PG_TRY();
    {
        body();
    }
    PG_FINALLY();
    {
        if (--writer_depth == 0)
            consumed_by_writer.clear();
    }
    PG_END_TRY();
}

// A deferred trigger runs after its statement has ended.
bool is_within_writer()
{
    return writer_depth > 0 || trigger_depth() > 0;
}

// Starts or runs the statement. A cursor may have been opened before the writer that fetches from
// it, and CREATE TABLE AS EXECUTE names its table only when it runs.
void run_step(const QueryDesc *query, int flags, Callback<void()> step)
{
    const bool writes = modifies_tables(query) || creates_table(query);
    if ((!writes && !is_within_writer()) || !is_users_statement(flags))
        return step();
    const bool is_started = query->estate != nullptr;
    as_writer([&] {
        if (!modifies_tables(query) || !is_started)
            consume_streams(query);
        step();
    });
    if (creates_table(query))
        note_write();
}

void start_executor(QueryDesc *query, int flags)
{
    run_step(query, flags, [&] { start_hook.call_next(query, flags); });
    if (!requires_consumption() || !is_users_statement(flags))
        return;
    for (Oid stream : streams_of(query))
        if (count_rows_read(stream).value_or(0) > 0)
            note_read(stream);
}

// This fires the AFTER triggers. The statement's destination may be gone by now.
void finish_executor(QueryDesc *query)
{
    const auto finish = [&] { finish_hook.call_next(query); };
    if (!modifies_tables(query) || !is_users_statement(query->estate->es_top_eflags))
        return finish();
    as_writer(finish);
    if (query->estate->es_processed > 0 || query->plannedstmt->hasModifyingCTE)
        note_write();
}

} // namespace

// Without preloading, planning a query on a stream loads the library before the executor starts.
void init_streams()
{
    start_hook.install(ExecutorStart_hook, start_executor);
    run_hook.install(ExecutorRun_hook, [](QueryDesc *query, auto... rest) {
        run_step(query, query->estate->es_top_eflags, [&] { run_hook.call_next(query, rest...); });
    });
    finish_hook.install(ExecutorFinish_hook, finish_executor);
    RegisterSubXactCallback(on_subtransaction, nullptr);
}

void consume_during_copy(const Utility &utility, Proceed proceed)
{
    const auto *copy = utility.statement_if<CopyStmt>(T_CopyStmt);
    if (!copy || !copy->is_from)
        return proceed(utility);
    as_writer([&] { proceed(utility); });
    note_write();
}

} // namespace dt

SQL_FUNCTION(dt_consume)
{
    using namespace dt;
    const Oid stream = PG_GETARG_OID(0);
    LockRelationOid(stream, AccessShareLock);
    require_foreign_object(ForeignKind::Stream, stream, Standing::Operator);
    if (InSecurityRestrictedOperation())
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("cannot consume a stream within a security-restricted operation"));
    check_uninterrupted(stream);
    const std::optional<int64> rows = count_rows_read(stream);
    if (rows)
        consume(stream);
    else
        ereport(NOTICE,
                errmsg("this transaction has not read stream \"%s\", so nothing is consumed",
                       get_rel_name(stream)));
    PG_RETURN_INT64(rows.value_or(0));
}
