// The one process that is always there. It starts a scheduler in each database that it has not seen
// before, or where one is asked for. A scheduler that finds no work exits.
#pragma once

namespace dt {

// It starts once recovery is over, so on a standby at promotion.
void register_launcher();

} // namespace dt
