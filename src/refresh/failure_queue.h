// Failures that their own transactions can't record, because those abort or their process ends.
// They wait in shared memory for the scheduler, and meanwhile the history shows those with an id.
#pragma once

#include "refresh/history.h"

namespace dt {

// Needs no transaction. The entry is lost if the queue is full.
void queue_failure(const HistoryEntry &entry);

// This database's entries that no earlier call has returned.
Vector<HistoryEntry> take_queued_failures();

// Drops this database's entries for a table, or with InvalidOid all of another database's.
void forget_queued_failures(Oid database, Oid relid);

// Asks for shared memory.
void init_failure_queue();

} // namespace dt
