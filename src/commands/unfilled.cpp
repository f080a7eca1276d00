#include "commands/unfilled.h"

#include "catalog/definition.h"
#include "pg/list.h"
#include "syntax/lexer.h"

namespace dt {
namespace {

ExecutorStart_hook_type next_hook = nullptr;

void name_unfilled_table(const PlannedStmt *planned)
{
    if (geterrcode() != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
        return;
    for (const RangeTblEntry *entry : each<RangeTblEntry>(planned->rtable))
        if (entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_MATVIEW &&
            !is_filled(entry->relid)) {
            errmsg("dynamic table \"%s\" has not been filled", get_rel_name(entry->relid));
            errhint("Wait for its first scheduled refresh, or use REFRESH DYNAMIC TABLE.");
            return;
        }
}

void start_executor(QueryDesc *query, int flags)
{
    syntax::amending_errors(
        [&] { name_unfilled_table(query->plannedstmt); },
        [&] { (next_hook ? next_hook : standard_ExecutorStart)(query, flags); });
}

} // namespace

void install_unfilled_hook()
{
    if (process_shared_preload_libraries_in_progress)
        next_hook = std::exchange(ExecutorStart_hook, start_executor);
}

} // namespace dt
