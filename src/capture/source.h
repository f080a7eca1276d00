// Tracking the changes of the tables that a query reads.
#pragma once

#include "pg/text.h"

namespace dt {

// A plain table, or a partitioned one with all its leaves, and the columns read from it.
struct Source {
    Oid relid;
    Vector<AttrNumber> columns; // ascending, perhaps none; virtual generated ones never
};

// Why the role can't track the table's changes, or null. It is a phrase to follow "because", such
// as 'table "t" is unlogged'. Row security is the caller's to check.
Text why_untrackable(Oid relid, Oid role);

// Makes sure that the source's changes are captured from now on, and kept until this transaction
// has had the chance to call mark_consumed(). Call it before taking the snapshot. It blocks the
// source's writers until the transaction ends, but only if the capture has to be changed.
void track_source(const Source &source);

// Whether track_source() would change nothing.
bool is_tracked(const Source &source);

// The trigger that stands for the table's dynamic_table.change_tracking option, or InvalidOid.
Oid find_tracking_permit(Oid relid);

} // namespace dt
