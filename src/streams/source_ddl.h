// A column that is added to a table, renamed or dropped is so in its streams, which keep their
// changes.
#pragma once

#include "commands/utility.h"

namespace dt {

void follow_stream_sources(const Utility &utility, Proceed proceed);

// Runs what adds columns to the table, and adds them to its streams. It locks those first.
void widening_streams(Oid relid, Callback<void()> add_columns);

} // namespace dt
