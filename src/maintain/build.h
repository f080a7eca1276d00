// Computing a table from its sources, under the active snapshot.
#pragma once

#include "maintain/program.h"
#include "rows/table.h"

namespace dt::maintain {

// Gives the table its query's columns, and no rows. It is called once the new rows are ready.
using Reshape = std::optional<Callback<void()>>;

// Both write only the rows that differ, so that readers go on and consumers stay incremental.

// Runs the query as it is. The kept tables are dropped.
WriteCounts recompute(Program &program, const Definition &definition, Reshape reshape);

// Makes the kept tables anew, and the result from them.
WriteCounts rebuild(Program &program, const Definition &definition, Reshape reshape);

} // namespace dt::maintain
