// Which table a background process is refreshing, in case the process dies. Without this, a refresh
// that crashes the server would be started again at once, and for ever.
//
// The mark is a small file that is never synced: it outlasts a crash of the server, and costs no
// WAL. A process that is merely told to quit takes its mark away.
#pragma once

#include "pg/postgres.h"

namespace dt {

// InvalidOid clears the mark. If the process is terminated while it is set, a cancelled refresh is
// queued.
void set_mark(Oid relid);

// Queues a failure for each mark that a crash left in this database, and removes the marks.
void queue_crashed_refreshes();

} // namespace dt
