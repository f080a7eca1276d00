// What statements may do to frozen rows, which can be the only copy of their data.
#pragma once

#include "delta/delta.h"
#include "sinks/frozen/condition.h"

namespace dt {

// Whether a DELETE from the dynamic table can be right. Fails if it is not its owner's.
bool admit_delete(Oid relid);

// After DDL on what the table reads, withdraws its purge_before if that is no longer safe.
void review_purge_time(Oid relid, bool has_code_changed);

// For the following, the caller holds AccessExclusiveLock on a table with a frozen region.

bool has_frozen_rows(Oid relid); // it takes any other dynamic table too
void remove_unfrozen_rows(Oid relid);

// Fails if a frozen row has a value in the column, or one that would not survive the cast.
void check_frozen_values_can_go(Oid relid, Text column);
void check_frozen_values_fit(Oid relid, Text column, Text new_type);

// Fails if the casts would take a row out of the frozen region, or into it.
void check_region_survives(Oid relid, const Vector<frozen::Substitute> &casts);

// Empties the table for load, and fails unless that brings back all the rows that were frozen.
// It also takes a partition of any dynamic table.
void reload_with_frozen_rows(Oid target, Callback<void()> load);

// Takes over the frozen ones among the rows of the same table, or partition, on another server,
// where they were frozen as of that time. Fails if that would lose a frozen row. The caller need
// only have locked out refreshes.
void adopt_frozen_rows(Oid target, TimestampTz as_of, const Delta &rows);

} // namespace dt
