// The scheduler's settings, and its start.
#pragma once

#include "pg/postgres.h"

namespace dt {

inline bool scheduler_is_on = true;
inline int max_workers = 4;
inline int history_retention_seconds = 7 * SECS_PER_DAY;

// For _PG_init(). Defines the settings of runs and the scheduler, asks for their shared memory, and
// registers the launcher. It does nothing unless the library is being preloaded.
void init_scheduler();

} // namespace dt
