// CREATE TASK, ALTER TASK and EXECUTE TASK.
#pragma once

#include "commands/context.h"
#include "syntax/statement.h"

namespace dt {

void create_task(const syntax::CreateTask &command, Text source);
void alter_task(const syntax::AlterTask &command, Text source);

// Queues a run. If it may commit, it does, and waits for the graph run to end.
void execute_task(const syntax::ExecuteTask &command, const CommandContext &context);

} // namespace dt
