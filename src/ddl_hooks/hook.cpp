// Passes each utility statement through the list of handlers.
#include "ddl_hooks/hook.h"

#include "capture/truncation.h"
#include "commands/dispatch.h"
#include "commands/source_table.h"
#include "commands/table/stock_forms.h"
#include "commands/task/pending_runs.h"
#include "ddl_hooks/code_owners.h"
#include "ddl_hooks/databases.h"
#include "ddl_hooks/drops.h"
#include "ddl_hooks/extension_tables.h"
#include "ddl_hooks/foreign_objects.h"
#include "ddl_hooks/partitioned.h"
#include "ddl_hooks/protect.h"
#include "ddl_hooks/renames.h"
#include "ddl_hooks/repack.h"
#include "ddl_hooks/restore.h"
#include "ddl_hooks/reviews.h"
#include "ddl_hooks/roles.h"
#include "ddl_hooks/sources.h"
#include "ddl_hooks/state_tables.h"
#include "ddl_hooks/stream_sources.h"
#include "ddl_hooks/trigger_switches.h"
#include "ddl_hooks/truncate.h"
#include "pg/hook.h"
#include "read/exact_reads.h"
#include "runtime/activity.h"
#include "runtime/preload.h"
#include "streams/consumption.h"

namespace dt {
namespace {

// From the outermost to the innermost.
constexpr UtilityHandler handlers[] = {
    run_carried_statement,
    create_source_table,
    keep_rows_for_pending_runs,
    review_after_ddl,
    run_stock_forms,
    handle_restores,
    restore_from_dump,
    truncate_pipelines,
    spare_internal_triggers,
    protect_results,
    protect_extension_tables,
    spare_state_tables,
    handle_partitions,
    handle_drops,
    handle_renames,
    handle_roles,
    handle_code_owners,
    handle_stream_sources,
    handle_sources,
    handle_foreign_objects,
    vacate_database,
    exact::handle_exports,
    consume_during_copy,
};

Hook<object_access_hook_type> access_hook;

void run_handlers(std::span<const UtilityHandler> rest, const Utility &utility)
{
    if (rest.empty())
        utility.run_stock();
    else
        rest.front()(utility, [&](const Utility &next) { run_handlers(rest.subspan(1), next); });
}

void process_utility(PlannedStmt *planned, Text source, bool read_only_tree,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment *environment, DestReceiver *destination,
                     QueryCompletion *completion)
{
    const Utility utility = {planned,    source,      read_only_tree, context,
                             parameters, environment, destination,    completion};
    // pg_upgrade brings the extension's catalogs along as they are.
    if (IsBinaryUpgrade || IsA(planned->utilityStmt, TransactionStmt))
        utility.run_stock();
    else if (IsA(planned->utilityStmt, TruncateStmt))
        completing_truncations([&] { run_handlers(handlers, utility); });
    else
        run_handlers(handlers, utility);
    if (IsA(planned->utilityStmt, TransactionStmt) &&
        as<TransactionStmt>(planned->utilityStmt)->kind == TRANS_STMT_COMMIT_PREPARED)
        note_prepared_commit();
    if (IsBinaryUpgrade) {
        adopt_upgraded_state_table(utility);
        complete_upgraded_guard(utility);
        capture_upgraded_sources(utility);
    }
}

void access_object(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
    access_hook.call_next(access, catalog, object, column, argument);
    if (IsBinaryUpgrade)
        return;
    if (access == OAT_DROP)
        note_drop(catalog, object, column);
    else if (access == OAT_POST_CREATE && catalog == ConstraintRelationId)
        check_new_constraint(object);
    else if (access == OAT_POST_ALTER && catalog == InheritsRelationId)
        check_inheritance(object, as<ObjectAccessPostAlter>(argument)->auxiliary_id);
}

} // namespace

void install_utility_hook()
{
    if (!is_preloaded() && !IsBinaryUpgrade)
        return;
    hide_state_tables();
    install_repack_hook();
    intercept_utilities(process_utility);
    access_hook.install(object_access_hook, access_object);
}

} // namespace dt
