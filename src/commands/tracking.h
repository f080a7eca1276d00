// Starting to track sources ahead of a build. It blocks a source's writers until it is committed,
// so it gets a transaction of its own for each source, where the statement's context allows.
#pragma once

#include "capture/source.h"

namespace dt {

// The sources of those of the relations that a run would refresh, and of the tables upstream of
// them. A run stops at manual tables, unless it names them.
Vector<Source> upstream_sources(const Vector<Oid> &relations, bool with_manual);

// Commits the current transaction, at least once.
void track_and_commit(const Vector<Source> &sources);

// For a statement that can't commit, as in a function: has another process do the work, unless a
// transaction block is open or has written. What that leaves undone, a run does.
void track_in_background(const Vector<Source> &sources);

} // namespace dt
