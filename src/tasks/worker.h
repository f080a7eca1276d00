// One run of a task. Its SQL may commit, and may leave anything behind in its session, so it has a
// worker to itself, which is connected as the task's owner and exits afterwards.
#pragma once

#include "pg/postgres.h"

namespace dt {

// Runs the queued run in transactions of its own, and records how it ended.
void run_task(int64 run_id);

} // namespace dt
