// Refreshes that users ask for.
#pragma once

#include "commands/context.h"
#include "refresh/run.h"
#include "syntax/statement.h"

namespace dt {

void refresh_dynamic_tables(const syntax::RefreshDynamicTables &command,
                            const CommandContext &context);

} // namespace dt
