// The background processes' slots in shared memory, and how they start and signal one another. The
// launcher starts a scheduler for each database that needs one, which starts its own workers.
#pragma once

#include "pg/text.h"

namespace dt {

inline constexpr size_t max_tables_per_job = 64;

enum class ProcessKind { None, Scheduler, Worker };

enum class JobState { None, Assigned, Succeeded, Failed, Abandoned };

// One run of a task, for a worker of its own.
struct TaskJob {
    int64 run_id;
    Oid task;
    Oid owner;     // as whom the worker connects
    Oid warehouse; // if it is a named one
};

// What a scheduler asks of a worker: to refresh tables, or to run a task.
struct Job {
    JobState state = JobState::None;
    TimestampTz start_time = 0;
    size_t table_count = 0;
    std::array<Oid, max_tables_per_job> table_array = {}; // upstream first
    std::optional<TaskJob> task;
    uint64 epoch = 0;
    bool has_epoch_view = false; // without one it refreshes the tables upstream too
    bool is_retry = false;       // so even a refresh that finds no change is recorded

    // Set by a worker that read under the epoch's snapshot: the transaction that it committed, and
    // that one's last subtransaction.
    TransactionId xid = InvalidTransactionId;
    TransactionId last_xid = InvalidTransactionId;

    std::span<const Oid> tables() const { return {table_array.data(), table_count}; }
};

struct Process {
    ProcessKind kind = ProcessKind::None;
    Oid database = InvalidOid;
    uint64 serial = 0; // tells it from earlier processes in the same slot
    int pid = 0;       // 0 until it has started
    PGPROC *proc = nullptr;

    // Used only by a scheduler.
    bool has_news = false;                         // request_scheduler() was called
    bool has_requests = false;                     // a table's Check::requested_at was set
    std::optional<TimestampTz> lacks_worker_since; // it has work, and no worker can be had
    bool lacks_process = false;                    // because of max_worker_processes

    bool is_off = false;                            // it has found dynamic_table.scheduler off
    bool schedules_tables = false;                  // it is on, and some have a lag
    int worker_limit = 0;                           // its share of the workers
    TransactionId held_xmin = InvalidTransactionId; // which its idle workers hold too

    // Used only by a worker.
    Job job;
    bool is_dismissed = false; // it exits when it has no job

    void wake() const
    {
        if (proc)
            SetLatch(&proc->procLatch);
    }
};

struct SchedulerRequest {
    Oid database;
    TimestampTz not_before;
};

struct Processes {
    Latch *launcher = nullptr;
    bool launcher_lacks_process = false;
    bool scheduler_is_on = true; // the server's setting, which only the launcher is sure to have
    uint64 last_serial = 0;
    // Requests for the launcher to start schedulers. If the array overflows, the launcher acts as
    // if every database had been requested.
    size_t request_count = 0;
    std::array<SchedulerRequest, 64> requests = {};
    std::span<Process> all;

    Process *scheduler_of(Oid database) const;
    int count(ProcessKind kind) const;
    int count_workers(std::optional<Oid> database = std::nullopt) const;
};

// Runs body with the lock held, unless there is no shared memory.
void with_processes(Callback<void(Processes &)> body);

// How many schedulers and workers there may be. The rest of max_worker_processes is left for the
// launchers, and for parallel queries.
int max_children();

// Its place in Processes::all.
size_t slot_number(const Process &process);

// A process as its parent sees it.
struct Child {
    Process *slot;
    uint64 serial;
    BackgroundWorkerHandle *handle;
};

enum class StartFailure { PoolIsFull, NoProcess };

// The parent's latch is set when the child starts and ends.
std::variant<Child, StartFailure> start_child(ProcessKind kind, Oid database, int worker_limit = 0,
                                              const Job &job = {});
bool has_ended(const Child &child);

// Frees what is left of a child that has ended, or that is to end on its own. Returns whether it
// had started at all.
bool forget_child(const Child &child);

// For a child's entry point: takes its slot, and connects to its database. It exits if the parent
// has freed the slot.
Process &become_child(Datum argument);

// Wakes the database's scheduler, and has one started if there is none. It can't fail.
void request_scheduler(Oid database, TimestampTz not_before = DT_NOBEGIN);

// Asks for shared memory.
void init_processes();

} // namespace dt
