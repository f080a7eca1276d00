// Checks that a snapshot and a source's log tell the same story. Where they may not, because of
// another transaction, the error is a serialization failure.
#pragma once

#include "capture/cursor.h"
#include "capture/leaf.h"

namespace dt {

// Fails if the active snapshot is older than a change to the source that ignores snapshots, or if
// a statement has written to it and its triggers have yet to fire.
void check_readable(const Source &source, const Vector<Leaf> &leaves);

// Fails if the cursor is past the active snapshot.
void check_not_ahead(const Cursor &cursor);

// Fails if the transaction keeps one snapshot, and the leaf has been written since. Call it before
// starting to capture, with the writers locked out.
void check_nothing_missed(Oid leaf);

} // namespace dt
