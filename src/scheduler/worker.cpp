// A worker's main loop, and the transactions of one scheduled run.
#include "scheduler/worker.h"

#include "pg/trusted_calls.h"
#include "refresh/checks.h"
#include "refresh/run_steps.h"
#include "runtime/background.h"
#include "runtime/horizon.h"
#include "scheduler/failures.h"
#include "scheduler/mark.h"
#include "scheduler/pool.h"
#include "tasks/worker.h"

namespace dt {
namespace {

// A run that can't have its locks for this long gives up its worker.
constexpr int64 max_lock_wait = 10 * USECS_PER_SEC;

// A run that is still preparing lets go of its locks and starts over after this long.
constexpr int lock_attempt_ms = 250;

// After so many abandoned epochs in a row, a table's next refresh shares a transaction with its
// upstream. If that does not help either, they are recorded as failures.
constexpr int abandoned_before_sharing = 3;
constexpr int abandoned_before_failing = 6;

// A snapshot that can't be composed is likely to be so again, so more refreshes share in that case.
constexpr int shared_without_snapshot = 16;

bool is_about_locks(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
           error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED;
}

// Whether the table can change only when one of the relations that the scheduler watches for it is
// written. Those leave out the tables that only a policy reads.
bool is_write_driven(const Step &step)
{
    return step.is_tracked && step.inputs.can_skip && !step.inputs.reads_clock &&
           step.inputs.assessment.sources.all(
               [&](const Source &source) { return step.node->inputs.contains(source.relid); });
}

class ScheduledRun {
public:
    ScheduledRun(Job &job, const EpochView *epoch)
        : job_(job), request_{.trigger = RefreshTrigger::Scheduled, .epoch = epoch}
    {
        request_.tables.append(job.tables());
    }

    JobState run()
    {
        // A commit runs as the bootstrap superuser.
        const ErrorData *error = nullptr;
        trusting({}, [&] { error = run_transactions(); });
        set_mark(InvalidOid);
        if (error && note_abandoned_epoch(error))
            return JobState::Abandoned;
        if (error)
            blame(error);
        if (error || results_.empty())
            return JobState::Failed;

        for (const auto &[relid, result] : results_)
            update_check(relid, [&result = result](Check &check) {
                // The scheduler may have found the same rows still right after the epoch's instant.
                check.checked_at = check.refresh_id == result.refresh_id
                                       ? std::max(check.checked_at, result.checked_at)
                                       : result.checked_at;
                check.watermark = check.refresh_id == result.refresh_id
                                      ? std::max(check.watermark, result.watermark)
                                      : result.watermark;
                check.refresh_id = result.refresh_id;
                check.duration = result.duration;
                check.is_write_driven = result.is_write_driven;
                check.abandoned_epochs = 0;
                check.shared_refreshes = std::max(0, check.shared_refreshes - 1);
            });
        return JobState::Succeeded;
    }

private:
    // Returns whether the error is to be taken for no more than that.
    bool note_abandoned_epoch(const ErrorData *error) const
    {
        if (!request_.epoch || error->sqlerrcode != ERRCODE_T_R_SERIALIZATION_FAILURE)
            return false;
        int count = 0;
        update_check(request_.tables.back(), [&](Check &check) {
            count = ++check.abandoned_epochs;
            if (!request_.epoch->is_complete)
                check.shared_refreshes = shared_without_snapshot;
            else if (count >= abandoned_before_sharing)
                check.shared_refreshes = std::max(1, check.shared_refreshes);
        });
        ereport(DEBUG1, errmsg_internal("epoch abandoned: %s",
                                        error->detail ? error->detail : error->message));
        return count < abandoned_before_failing;
    }

    // The job was planned before a table was suspended, made manual or dropped.
    bool is_outdated(const Run &run) const
    {
        const auto named = std::ranges::count(run.steps(), true, &Step::is_named);
        return named != request_.tables.length() || run.steps().any([](const Step &step) {
            const Options &options = step.node->definition.options;
            return options.suspended || is_manual(options);
        });
    }

    const ErrorData *run_transactions()
    {
        const TimestampTz give_up_at = GetCurrentTimestamp() + max_lock_wait;
        for (;;) {
            const TimestampTz next_try = GetCurrentTimestamp() + lock_attempt_ms * int64{1000};
            const ErrorData *error =
                try_transaction([&] { yielding_in_deadlocks([&] { attempt(); }); });
            if (is_prepared_ || (error && (!is_about_locks(error) || next_try > give_up_at)))
                return error;
            if (error)
                pg_usleep(1000 * TimestampDifferenceMilliseconds(GetCurrentTimestamp(), next_try));
        }
    }

    void attempt()
    {
        failure_.reset();
        const auto observer = [](const Step &step) {
            set_mark(step.relid());
            // So that pg_cancel_backend() lets the table's owner cancel the refresh.
            MyProc->roleId = step.node->definition.owner;
            pgstat_report_activity(STATE_RUNNING,
                                   format("REFRESH DYNAMIC TABLE {}", step.node->name));
        };
        Run run(request_, observer);
        ErrorData *error = run.attempt([&] {
            const Setting wait[] = {{"lock_timeout", format("{}", lock_attempt_ms)}};
            with_settings(wait, [&] { run.prepare(); });
            // Preparing writes when it starts or completes a capture, or indexes a table upstream.
            // Each must be committed.
            is_prepared_ = !TransactionIdIsValid(GetTopTransactionIdIfAny()) || ++commits_ > 2;
            if (!is_prepared_ || is_outdated(run))
                return;
            for (const Step &step : run.steps())
                update_check(step.relid(), [&](Check &check) {
                    check.needs_watermark = step.inputs.needs_watermark;
                });
            run.refresh(job_.is_retry);
            // A job that took its own snapshot may be ahead of the later epochs, which must
            // therefore not see its commit.
            if (request_.epoch && request_.epoch->is_complete) {
                const Commit commit = current_commit();
                job_.xid = commit.xid;
                job_.last_xid = commit.last_xid;
            }
            for (const Step &step : run.steps())
                results_.push_back(
                    {step.relid(),
                     {step.last.refresh_id, step.entry.data_timestamp.value_or(DT_NOBEGIN),
                      step.last.duration, is_write_driven(step),
                      step.watermark.value_or(Watermark()).time}});
        });
        failure_ = run.failure();
        if (!error)
            return;
        if (failure_ && failure_->warehouse)
            failure_->warehouse = pstrdup(failure_->warehouse);
        ReThrowError(error);
    }

    // Records a failure. An error at the commit is pinned on the job's last table.
    void blame(const ErrorData *error)
    {
        if (!failure_)
            failure_ = {.relid = request_.tables.back(),
                        .state = error->sqlerrcode == ERRCODE_QUERY_CANCELED
                                     ? RefreshState::Cancelled
                                     : RefreshState::Failed,
                        .error_code = error->sqlerrcode,
                        .error_message = error->message,
                        .trigger = RefreshTrigger::Scheduled,
                        .start_time = GetCurrentStatementStartTimestamp(),
                        .end_time = GetCurrentTimestamp()};
        record_failure(*failure_);
        update_check(failure_->relid,
                     [](Check &check) { check.failed_at = GetCurrentTimestamp(); });
    }

    Job &job_;
    RunRequest request_;
    int commits_ = 0; // before the transaction that refreshes
    bool is_prepared_ = false;
    Vector<std::pair<Oid, Check>> results_;
    std::optional<HistoryEntry> failure_;
};

// A worker without a job covers for its scheduler.
void hold_schedulers_xmin()
{
    TransactionId xmin = InvalidTransactionId;
    with_processes([&](Processes &shared) {
        if (const Process *scheduler = shared.scheduler_of(MyDatabaseId))
            xmin = scheduler->held_xmin;
    });
    hold_xmin(xmin);
}

} // namespace

Job run_job(const Job &job, const EpochView *epoch)
{
    Job ended = job;
    const Oid role = MyProc->roleId;
    hold_xmin(epoch ? epoch->snapshot.xmin() : InvalidTransactionId);
    ended.state = in_scratch_context([&] { return ScheduledRun(ended, epoch).run(); });
    MyProc->roleId = role;
    // The next job may be another owner's.
    LockReleaseAll(USER_LOCKMETHOD, true);
    pgstat_report_activity(STATE_IDLE, nullptr);
    return ended;
}

} // namespace dt

extern "C" PGDLLEXPORT void dt_worker_main(Datum argument)
{
    using namespace dt;
    Process &me = become_child(argument);
    for (;;) {
        Job job;
        bool is_dismissed = false;
        with_processes([&](Processes &) {
            job = me.job;
            is_dismissed = me.is_dismissed;
        });
        if (job.task) {
            run_task(job.task->run_id);
            proc_exit(0);
        }
        if (job.state == JobState::Assigned) {
            job = run_job(job, job.has_epoch_view ? &epoch_view_of(me) : nullptr);
            hold_schedulers_xmin();
            with_processes([&](Processes &shared) {
                me.job = job;
                if (const Process *scheduler = shared.scheduler_of(me.database))
                    scheduler->wake();
            });
        } else {
            hold_schedulers_xmin();
        }
        if (is_dismissed)
            proc_exit(0);
        wait_until(GetCurrentTimestamp() + USECS_PER_SEC);
    }
}
