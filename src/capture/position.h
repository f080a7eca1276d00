// How far a change log has been read. A position is a snapshot, because transactions commit out of
// order: a sequence number or an LSN would skip one that wrote early and committed late.
#pragma once

#include "pg/vector.h"

namespace dt {

// A 64-bit top transaction id.
using Xid = uint64;

struct Position {
    Xid next_xid = 0;      // this and later transactions are unread,
    Vector<Xid> open_xids; // and so are these, which ascend and are all earlier
    Xid own_xid = 0;       // the reader's transaction, which may have written after it read
    int64 own_seq = 0;     // the last of its log rows that it had read

    bool has_read(Xid xid, int64 seq) const;

    // The first transaction from this one on that is wholly unread.
    Xid first_unread(Xid from) const;
};

// What the active snapshot sees, and all that this transaction has logged so far.
Position current_position();

// Adds the epoch to a 32-bit transaction id, which must be in use or recent.
Xid widen_xid(TransactionId xid);

// Counts the rows that this process has logged.
int64 next_log_seq();

// A copy of the snapshot that also sees all of this transaction's commands, past and future. It
// lasts while the original is active.
SnapshotData with_own_writes(Snapshot snapshot);

// Runs body with such a snapshot of what is committed now, whatever the isolation level.
void with_latest_snapshot(Callback<void(Snapshot)> body);

} // namespace dt
