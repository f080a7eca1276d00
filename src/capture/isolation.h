// Checks that a source's rows, as a snapshot sees them, are consistent with its change log. If
// another transaction may have made them differ, the error is a serialization failure.
#pragma once

#include "capture/leaf.h"
#include "capture/offset.h"

namespace dt {

// Whether a running statement may have written rows whose capture triggers have yet to fire.
bool has_pending_rows(Oid leaf);
void check_no_pending_rows(Oid leaf);

// Whether the table was a partition or child of the ancestor when the active snapshot was taken.
bool snapshot_sees_ancestor(Oid table, Oid ancestor);

// Like lock_leaves(), but omits partitions attached after the snapshot. Fails if the source has
// since had a change that is not MVCC-safe, such as TRUNCATE.
Vector<Leaf> lock_snapshot_leaves(const Source &source);

// Fails in the same case, and if any of the leaves has pending rows.
void check_readable(const Source &source, const Vector<Leaf> &leaves);

// For a table that only refreshes write. Fails if its storage was replaced after the active
// snapshot (see pg/storage.h), since a refresh would not see its rows and would write them again.
void check_not_swapped(Oid relid);

// Fails if the source has gained a unique index, or a NOT NULL on one of its columns, since the
// active snapshot. A plan relies on those, and the rows that the snapshot sees may break them.
void check_no_newer_constraints(const Source &source);

// Fails if the offset is past the active snapshot.
void check_not_ahead(const LogOffset &offset);

// Whether this transaction is REPEATABLE READ or SERIALIZABLE, and others have written the leaf
// since its snapshot.
bool has_missed_writes(Oid leaf);
[[noreturn]] void reject_missed_writes(Oid leaf);

} // namespace dt
