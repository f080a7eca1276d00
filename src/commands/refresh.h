// Refreshes that users ask for.
#pragma once

#include "commands/context.h"
#include "refresh/run.h"
#include "syntax/statement.h"

namespace dt {

void refresh_dynamic_tables(const syntax::RefreshDynamicTables &command,
                            const CommandContext &context);

// Starts tracking the sources of the dynamic tables among the relations, and of those that a run
// would refresh with them. Manual tables count only if they are named, and with_manual is true.
void track_upstream(const Vector<Oid> &relations, bool with_manual);

} // namespace dt
