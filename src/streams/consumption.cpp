#include "streams/consumption.h"

#include "commands/foreign_object.h"
#include "streams/reading.h"

namespace dt {
namespace {

ExecutorStart_hook_type next_start_hook = nullptr;

// The refresh of a dynamic table or of a materialized view writes, but only reads a stream.
bool consumes(const QueryDesc *query, int flags)
{
    const bool writes = query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE ||
                        query->dest->mydest == DestIntoRel;
    return writes && !(flags & EXEC_FLAG_EXPLAIN_ONLY) && !InSecurityRestrictedOperation();
}

// It goes by the range table, since "WHERE false" leaves no scan and must consume all the same.
void consume_streams(const QueryDesc *query)
{
    Vector<Oid> streams;
    for (const RangeTblEntry *entry : each<RangeTblEntry>(query->plannedstmt->rtable))
        if (entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_FOREIGN_TABLE &&
            is_stream(entry->relid))
            streams.add(entry->relid);
    std::ranges::sort(streams);
    for (Oid stream : streams) {
        PreventCommandIfReadOnly("a statement that consumes a stream");
        require_foreign_object(ForeignKind::Stream, stream, Standing::Operator);
        PushActiveSnapshot(query->snapshot);
        consume_stream(stream);
        PopActiveSnapshot();
    }
}

void start_executor(QueryDesc *query, int flags)
{
    if (consumes(query, flags))
        consume_streams(query);
    (next_start_hook ? next_start_hook : standard_ExecutorStart)(query, flags);
}

} // namespace

// Without preloading, planning a query on a stream loads the library before the executor starts.
void init_streams()
{
    next_start_hook = std::exchange(ExecutorStart_hook, start_executor);
}

} // namespace dt
