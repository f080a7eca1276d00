// The order of a large join that a change takes part in.
#pragma once

#include "pg/memory.h"

namespace dt::maintain {

// Has the planner, within body, join outward from the change. Its own search of many relations
// takes far longer than running the result, and is done for each relation that changes.
void with_outward_joins(Callback<void()> body);

} // namespace dt::maintain
