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

// Call it after a change to when a task runs. If the task is started, it records the next scheduled
// time or the streams to wait for. Returns whether anything but EXECUTE TASK would run the task.
bool plan_task(const Task &task);

// Looks up again the streams that trigger the task, which may have been dropped and created anew.
void follow_streams(const Task &task);

// For a stream that has left its name. Its tasks take it as gone, and so run and look it up again.
void unfollow_stream(Oid stream);

// These record how a run ended. After too many failures the task is suspended. A task triggered by
// streams pauses after a failure or a skip, since its streams still have data.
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

// Advances the task to its next scheduled time, unless another transaction is changing it. Returns
// whether it did.
bool pass_tick(const Waiter &waiter);

} // namespace dt
