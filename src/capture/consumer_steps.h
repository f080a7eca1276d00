// The steps of consumer.h, for a consumer that reads without locking out others of its kind. It has
// called flush_changes(), and the leaves are those of lock_leaves().
#pragma once

#include "capture/batch.h"
#include "capture/leaf.h"

namespace dt {

// Adds the unread changes to the count, or returns why it can't.
Text measure_leaves(const Cursor &cursor, const Vector<Leaf> &leaves, int64 &changes);

void read_leaves(const Cursor &cursor, const Vector<Leaf> &leaves, InitialValues initial,
                 ChangeFilter filter, ChangeVisitor visit);

// A cursor that has read all that the snapshot sees.
Cursor cursor_at_snapshot(Oid consumer, const Source &source, const Vector<Leaf> &leaves);

} // namespace dt
