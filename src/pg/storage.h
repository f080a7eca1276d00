// Detecting that a table's storage was replaced with a copy, as pg_squeeze does. Unlike VACUUM
// FULL, such tools insert the rows anew, so a snapshot from before the swap sees few or none of
// them.
#pragma once

#include "pg/syscache.h"

namespace dt {

// Whether the table, which must be locked, may have been given new storage since the snapshot.
inline bool may_have_newer_storage(Oid relid, Snapshot snapshot)
{
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    if (!row)
        elog(ERROR, "cache lookup failed for relation %u", relid);
    const bool is_newer = is_newer_than(row, snapshot);
    ReleaseSysCache(row);
    return is_newer;
}

} // namespace dt
