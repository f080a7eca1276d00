// Eager aggregation: grouping a source by its join key before the join.
//
// In "SELECT name, sum(amount) FROM orders JOIN customers USING (customer) GROUP BY name", a
// changed customer looks up its orders. If they have no index for that, a sum for each customer is
// far smaller than a copy of them. With a LEFT JOIN, that sum also tells whether it has any.
#pragma once

#include "engine/plan.h"

namespace dt::engine {

// Returns the new root. It sets has_choice if the policy can make a difference.
Rel aggregate_eagerly(Rel root, Policy policy, bool &has_choice);

// Whether the value hardly ever fails, and so may be computed below a join, for rows that have no
// match too.
bool is_harmless(planner::Expression value);

} // namespace dt::engine
