// What the remote server says about the table behind a foreign table. These run as its owner.
#pragma once

#include "pg/text.h"

namespace dt::remote {

struct RemoteState {
    // The same for all foreign tables that lead to one table, until its server restarts.
    Text identity;

    // Changes whenever the table may no longer hold what was sent to it: when either server starts
    // or fails over, when the foreign server or user mapping is altered, and when the table is
    // replaced or truncated.
    Text stamp;
};

RemoteState read_remote_state(Oid remote);

// The id of our transaction on the remote server.
int64 remote_transaction_id(Oid remote);

// Whether that transaction sees the writes of the one with this id. postgres_fdw takes one snapshot
// for all of it, even when we are at READ COMMITTED.
bool sees_remote_transaction(Oid remote, int64 id);

bool has_remote_rows(Oid remote);

// The columns of its primary key or else of a unique index, among those named. It may be empty.
Vector<Text> find_remote_key(Oid remote, const Vector<Text> &columns);

// Whether deleting a row and inserting these columns again is as good as updating them: the table
// has no other column, and no trigger or rule, which includes those of foreign keys that refer to
// it.
bool can_replace_remote_rows(Oid remote, const Vector<Text> &columns);

} // namespace dt::remote
