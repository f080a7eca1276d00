#include "refresh/delegation.h"

#include "catalog/operable.h"
#include "refresh/checks.h"
#include "runtime/processes.h"

namespace dt {
namespace {

// The workers may all be busy, or may need a lock that the waiting transaction holds.
constexpr int64 max_wait_without_progress = 5 * USECS_PER_SEC;
constexpr long poll_ms = 10;

Vector<Oid> inoperable_inputs(const Vector<Oid> &tables)
{
    const Vector<const PipelineNode *> pipeline = operable_pipeline_of(tables);
    Vector<Oid> inputs;
    for (const PipelineNode *node : pipeline)
        for (const PipelineNode *input : node->upstream.map(find_node))
            if (input && !is_manual(input->definition.options) &&
                std::ranges::count(pipeline, input->relid(), &PipelineNode::relid) == 0)
                inputs.add(input->relid());
    return inputs;
}

// Returns false if no scheduler will act on it.
bool ask_scheduler(const Vector<Oid> &tables, TimestampTz now)
{
    for (Oid relid : tables)
        update_check(relid, [&](Check &check) { check.requested_at = now; });
    bool is_on = false;
    with_processes([&](Processes &shared) {
        // One that is yet to start will find the requests as it loads the schedule.
        is_on = shared.launcher && shared.scheduler_is_on;
        if (Process *scheduler = shared.scheduler_of(MyDatabaseId)) {
            is_on = !scheduler->is_off;
            scheduler->has_requests = true;
            scheduler->wake();
        }
    });
    return is_on;
}

bool is_stuck(const PipelineNode *node)
{
    const Check check = read_check(node->relid());
    return node->definition.options.suspended || check.failed_at > check.checked_at;
}

bool is_making_progress(const PipelineNode *node)
{
    bool found = false;
    with_processes([&](Processes &shared) {
        found = std::ranges::any_of(shared.all, [&](const Process &worker) {
            return worker.database == MyDatabaseId && worker.job.state == JobState::Assigned &&
                   std::ranges::count(worker.job.tables(), node->relid()) > 0 && worker.proc &&
                   !worker.proc->waitLock;
        });
    });
    return found;
}

bool is_refreshed_since(Oid relid, TimestampTz time)
{
    return read_check(relid).checked_at >= time;
}

// Moves give_up_at on whenever a worker is seen at work on the table's pipeline.
void await_refresh(Oid relid, TimestampTz asked_at, TimestampTz &give_up_at)
{
    const Vector<const PipelineNode *> pipeline = pipeline_of({relid});
    while (!is_refreshed_since(relid, asked_at) && !pipeline.any(is_stuck)) {
        if (pipeline.any(is_making_progress))
            give_up_at = GetCurrentTimestamp() + max_wait_without_progress;
        else if (GetCurrentTimestamp() >= give_up_at)
            return;
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, poll_ms,
                  PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
}

} // namespace

void delegate_upstream_refreshes(const Vector<Oid> &tables)
{
    const Vector<Oid> inputs = inoperable_inputs(tables);
    if (inputs.empty())
        return;
    const TimestampTz asked_at = GetCurrentTimestamp();
    TimestampTz give_up_at = asked_at + max_wait_without_progress;
    // A transaction that keeps its snapshot would not see the workers' commits.
    const bool waits = ask_scheduler(inputs, asked_at) && !IsolationUsesXactSnapshot();
    for (Oid relid : inputs) {
        if (waits)
            await_refresh(relid, asked_at, give_up_at);
        if (const PipelineNode *node = find_node(relid);
            node && !(waits && is_refreshed_since(relid, asked_at)))
            ereport(NOTICE, errmsg("upstream dynamic table %s is read as it stands", node->name),
                    errdetail("You lack the OPERATE privilege on it, and no worker has refreshed "
                              "it for this statement."),
                    errhint("Its owner can allow this with GRANT OPERATE ON DYNAMIC TABLE."));
    }
}

} // namespace dt
