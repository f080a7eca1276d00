// Whether each task is started, and what it then waits for. Dumps leave this out, so a restored
// task is suspended.
#pragma once

#include "tasks/task.h"

namespace dt {

bool is_started(Oid task);

// Each of these takes effect at the commit.

// Starts the task if it is suspended, and forgets its failures.
void resume_task(const Task &task);
void suspend_task(Oid task, Text reason = nullptr);

// After a change to when a task runs: sets, if it is started, what it waits for. Returns whether
// anything but EXECUTE TASK would run it.
bool plan_task(const Task &task);

// Looks up again the streams that trigger the task, which may have been dropped and created anew.
void follow_streams(const Task &task);

// What the end of a run means for its task. After too many failures it is suspended. One that its
// streams trigger waits a while after a failure or a skip, since they still have data.
void note_success(Oid task);
void note_skip(Oid task);
void note_failure(const Task &task);

// A started task that runs on its own.
struct Waiter {
    Oid task;
    TimestampTz not_before; // its next tick, unless it has streams
    Vector<Oid> streams;
    bool has_failed;
};

// Forgets the tasks that are gone.
Vector<Waiter> load_waiters();

// Sets the task's next tick, unless another transaction is changing it. Returns whether it did.
bool pass_tick(const Waiter &waiter);

} // namespace dt
