// ALTER DYNAMIC TABLE.
#pragma once

#include "commands/context.h"
#include "syntax/statement.h"

namespace dt {

void alter_dynamic_table(const syntax::AlterDynamicTable &command, const CommandContext &context);

} // namespace dt
