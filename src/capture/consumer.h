// Reading change logs. A consumer is a relation that remembers how far it has read each source.
// All of these read under the active snapshot, and include this transaction's own changes.
#pragma once

#include "capture/source.h"

namespace dt {

struct Backlog {
    // Why the log no longer leads from the consumer's position to the snapshot, or null: TRUNCATE,
    // a partition gone, capture interrupted, changes discarded, or no position yet.
    Text gap = nullptr;
    Vector<int64> changes; // rows waiting, for each source; an update is two

    int64 total() const { return std::accumulate(changes.begin(), changes.end(), int64{0}); }
};

// Cheap when nothing has changed, and writes nothing to disk but this transaction's open batches.
Backlog measure_backlog(Oid consumer, const Vector<Source> &sources);

// Gets the source's columns, in order, and +1 or -1. The values last until it returns, and none is
// stored out of line.
using ChangeVisitor = Callback<void(const Datum *values, const bool *nulls, int weight)>;

// Inserts leaves out deletes, and both halves of updates.
enum class ChangeFilter { All, Inserts };

// Visits the changes after the consumer's position, in any order. There must be no gap. All rows of
// a partition that is new to the consumer count as inserted.
void read_changes(Oid consumer, const Source &source, ChangeVisitor visit);

// Moves the consumer to the snapshot. These are all its sources: it is released from any other.
void mark_consumed(Oid consumer, const Vector<Source> &sources);

// Releases the consumer from all its sources.
void forget_consumer(Oid consumer);

} // namespace dt
