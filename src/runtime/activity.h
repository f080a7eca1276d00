// Activity stamps: counters in shared memory that show cheaply that nothing has changed.
//
// To use them, read the stamps of the database and of some leaves, and then take a snapshot. If
// they are all present and the same when read again later, no change to those leaves has been
// committed since the snapshot. Tables share counters, so a different stamp does not prove a
// change. Stamps mean nothing after a restart.
#pragma once

#include "pg/vector.h"

namespace dt {

// Absent while a writer is committing, and without shared memory.
using ActivityStamp = std::optional<uint64>;

// Changes with the rows of any of these tracked plain tables or partitions, TRUNCATE included. It
// is one atomic read for each, and needs no transaction.
ActivityStamp tables_activity(const Vector<Oid> &leaves);

// Changes with prepared transactions, with this database's DDL and grants, other than those on
// temporary tables, and with changes to roles from any database. After a change, look up the leaves
// again. Read it once for all tables. It needs no transaction.
ActivityStamp database_activity();

// Has this process's latch set by the next commit that changes a stamp of this database. Call it
// before each wait, outside a transaction, and before reading the stamps.
void wake_on_next_change();

// Make this transaction's commit change a stamp.
void note_table_change(Oid leaf);
void note_database_change();

// Call it after COMMIT PREPARED. The prepared transaction changed the stamps as it became visible,
// but that was before it sent its invalidations, so a refresh may since have used an outdated plan.
void note_prepared_commit();

// Installs hooks, and asks for shared memory if the library is being preloaded.
void init_activity();

} // namespace dt
