// The two internal triggers on each tracked leaf: one for rows, and one for TRUNCATE. The first
// has as its arguments the time when it last changed, and the numbers of the captured columns.
#pragma once

#include "pg/text.h"

namespace dt {

struct Capture {
    Oid row_trigger = InvalidOid;
    Oid truncate_trigger = InvalidOid;
    bool intact = false; // both are there, and always fire
    TimestampTz changed_at = 0;
    Vector<AttrNumber> columns; // ascending

    bool covers(const Vector<AttrNumber> &wanted) const
    {
        return intact && wanted.all([&](AttrNumber column) {
            return std::ranges::binary_search(columns, column);
        });
    }
};

// The caller has locked the table.
Capture find_capture(Relation table);
Capture find_capture(Oid leaf);

// Makes the capture intact and adds the columns, logging a gap for whatever it was missing. The
// caller holds ShareRowExclusiveLock, so no writer is in progress.
void extend_capture(Oid leaf, const Vector<AttrNumber> &columns);

// For a column that has just been added, so that no change to it is missing.
void capture_new_column(Oid leaf, AttrNumber column);

// For these the caller holds AccessExclusiveLock.
void narrow_capture(Oid leaf, const Vector<AttrNumber> &columns);
void remove_capture(Oid leaf);

// The tables that have either trigger. It locks none of them.
Vector<Oid> captured_leaves();

// Logs a gap if the trigger, which a statement is altering, is one of these.
void note_altered_trigger(Oid trigger);

} // namespace dt
