// The compiled plans that a process keeps, up to dynamic_table.plan_cache_size.
//
// A plan that has been handed out is pinned, and is not freed before the transaction ends or an
// enclosing with_temporary_pins() returns. The cache may be over its size by the pinned plans.
#pragma once

#include "engine/compiled_plan.h"

namespace dt::engine {

// Returns the plan pinned, and with all that it reads locked. If there is no valid one, compile
// makes it, in a context of its own under the current one. A table may have a second plan, which
// serves only result_key().
CompiledPlan &cached_plan(Oid relid, bool is_for_key, Callback<CompiledPlan *()> compile);

// Runs body, and unpins the plans that only it asked for. Nothing may point into those afterwards.
void with_temporary_pins(Callback<void()> body);

// A number that grows whenever this process hears of a change that may outdate a plan.
uint64 count_invalidations();

void init_plan_cache();

} // namespace dt::engine
