// The building blocks of consumer.h, which streams use too. The caller has locked the leaves, and
// has called flush_changes() if it is to move an offset. All read under the active snapshot.
#pragma once

#include "capture/batch.h"
#include "capture/leaf.h"
#include "capture/log.h"

namespace dt {

// The signature that the leaf had when the offset last moved, unless it is new since then.
std::optional<uint64> known_signature(const LogOffset &offset, Oid leaf);

// A phrase to follow "because".
Text describe_lost_partition(Oid source);

Layout layout_of(const Leaf &leaf);

// Visits the log's entries that the offset has not read, this transaction's own among them.
void scan_changes(const LogOffset &offset, Oid log, EntryVisitor visit);

// The leaf's relfilenode.
Oid storage_of(const Leaf &leaf);

// Visits the entry's changes. A gap has none. For a leaf that no stream reads, use read_entries()
// of toast_references.h, which supplies the resolver.
void read_entry(const LogEntry &entry, const Layout &layout, InitialValues initial,
                ChangeFilter filter, ChangeVisitor visit, std::span<const ColumnMove> moves = {},
                const ReferenceResolver *resolve = nullptr);

// Visits each of the leaf's rows as an insert. Like offset_at_snapshot(), it takes in all that this
// transaction has written, even after the statement began.
void read_whole_leaf(const Leaf &leaf, ChangeVisitor visit);

// An offset that has read all that the snapshot sees.
LogOffset offset_at_snapshot(Oid consumer, const Source &source, const Vector<Leaf> &leaves);

} // namespace dt
