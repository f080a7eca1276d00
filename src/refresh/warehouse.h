// Warehouses: named budgets for refreshes.
//
// A named warehouse is stored as a foreign server of a wrapper that has no handler. That gives it
// an access list, a comment and a place in dumps, with no catalog of our own.
#pragma once

#include "pg/text.h"

namespace dt {

inline constexpr Text local_warehouse = "local";
inline constexpr Text serverless_warehouse = "serverless";
inline constexpr Text warehouse_wrapper = "dynamic_table_warehouse";

// Fails unless the warehouse exists and the role has USAGE on it, as all do on the built-in two.
void check_warehouse_usage(Text name, Oid role);

} // namespace dt
