// The past definitions of dynamic tables, for the view graph_history. They are kept for as long as
// refreshes are.
#pragma once

#include "pg/postgres.h"

namespace dt {

// Starts a new version if the table's name, owner, inputs, query, lag or suspension has changed.
void record_version(Oid relid);

// Ends the current version of a table that is no longer dynamic.
void end_version(Oid relid);

} // namespace dt
