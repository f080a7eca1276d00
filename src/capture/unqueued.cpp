#include "capture/unqueued.h"

#include "capture/movement.h"
#include "capture/trigger.h"
#include "capture/writer.h"
#include "pg/hook.h"
#include "pg/list.h"

extern "C" {
#include <access/heaptoast.h>
}

namespace dt {
namespace {

// Tells one of a statement's moves from its later inserts and its moves from other leaves.
using Progress = std::pair<Oid, double>;

// The WHEN condition for one table of one statement. It lives as long as the statement's executor.
struct Condition {
    ExprState state;
    ModifyTableState *statement;
    ResultRelInfo *target;
    Oid leaf;
    SubTransactionId subtransaction;
    bool may_move_rows;
    bool has_logged = false;
    bool has_queued = false;
    std::optional<Move> arrival; // the last move that was bound for this table,
    Progress arrival_began_at;   // which a BEFORE trigger may have skipped
    MemoryContextCallback on_end;
};

Hook<ExecutorStart_hook_type> start_hook(standard_ExecutorStart);
Vector<Condition *> active; // those that have logged a row; in TopMemoryContext

// The executor has the row as it was before the heap compressed it or moved values out of line. The
// trigger gets the stored row, which is shorter to log. A row that was copied from another table
// may lack its last columns, which this table fills in with defaults of its own.
bool is_as_stored(const TupleTableSlot *row)
{
    const HeapTupleData *tuple =
        TTS_IS_BUFFERTUPLE(row) ? as<HeapTupleTableSlot>(row)->tuple : nullptr;
    return tuple && tuple->t_len <= TOAST_TUPLE_THRESHOLD &&
           HeapTupleHeaderGetNatts(tuple->t_data) == row->tts_tupleDescriptor->natts;
}

void deactivate(void *condition)
{
    *std::ranges::find(active, condition) = active.back();
    active.pop_back();
}

void activate(Condition &condition)
{
    in_context(TopMemoryContext, [&] { active.push_back(&condition); });
    condition.has_logged = true;
    condition.on_end = {deactivate, &condition};
    MemoryContextRegisterResetCallback(condition.statement->ps.state->es_query_cxt,
                                       &condition.on_end);
}

Progress progress_of(const ModifyTableState &statement)
{
    return {statement.mt_lastResultOid, statement.mt_merge_updated};
}

// The partition to which PostgreSQL is about to route the row that it has just deleted.
ResultRelInfo &destination_of(ModifyTableState &statement, ResultRelInfo &origin)
{
    // The statement keeps the map, and a condition runs in memory that lasts for one row.
    const TupleConversionMap *map = in_context(statement.ps.state->es_query_cxt,
                                               [&] { return ExecGetChildToRootMap(&origin); });
    TupleTableSlot *row = origin.ri_newTupleSlot;
    if (map)
        row = execute_attr_map_slot(map->attrMap, row, statement.mt_root_tuple_slot);
    return *ExecFindPartition(&statement, statement.rootResultRelInfo,
                              statement.mt_partition_tuple_routing, row, statement.ps.state);
}

Condition *ensure_condition(ModifyTableState &statement, ResultRelInfo &target);

void note_delete(const Condition &origin, TupleTableSlot *row)
{
    const std::optional<Move> move = begin_move(origin.target->ri_RelationDesc, row);
    if (!move)
        return;
    ModifyTableState &statement = *origin.statement;
    if (Condition *next = ensure_condition(statement, destination_of(statement, *origin.target))) {
        next->arrival = move;
        next->arrival_began_at = progress_of(statement);
    }
}

void note_insert(Condition &condition)
{
    if (const std::optional<Move> move = std::exchange(condition.arrival, std::nullopt);
        move && condition.arrival_began_at == progress_of(*condition.statement))
        finish_move(*move);
}

// Returns whether to queue the trigger. After one row, all are queued, which keeps their order.
Datum evaluate(ExprState *state, ExprContext *context, bool *is_null)
{
    Condition &condition = *as<Condition>(state->evalfunc_private);
    TupleTableSlot *old_row = context->ecxt_innertuple;
    TupleTableSlot *new_row = context->ecxt_outertuple;
    *is_null = false;
    // The halves of a move between partitions are matched as their triggers fire: see movement.h.
    const bool may_be_half = condition.may_move_rows && !(old_row && new_row);
    if (may_be_half && old_row)
        note_delete(condition, old_row);
    else if (may_be_half)
        note_insert(condition);
    condition.has_queued =
        condition.has_queued || may_be_half || (new_row && !is_as_stored(new_row));
    if (condition.has_queued)
        return BoolGetDatum(true);
    if (!condition.has_logged)
        activate(condition);
    capture_change(condition.target->ri_RelationDesc, old_row, new_row);
    return BoolGetDatum(false);
}

void add_condition(ModifyTableState &statement, ResultRelInfo &target, int trigger)
{
    Relation table = target.ri_RelationDesc;
    const EState *executor = statement.ps.state;
    auto *condition = in_context(executor->es_query_cxt, [] { return make<Condition>(); });
    condition->statement = &statement;
    condition->target = &target;
    condition->leaf = RelationGetRelid(table);
    condition->subtransaction = GetCurrentSubTransactionId();
    condition->may_move_rows = table->rd_rel->relispartition && statement.operation != CMD_INSERT &&
                               statement.operation != CMD_DELETE;
    condition->has_queued = executor->es_plannedstmt->hasModifyingCTE;
    NodeSetTag(&condition->state, T_ExprState);
    condition->state.flags = EEO_FLAG_IS_QUAL;
    condition->state.evalfunc = evaluate;
    condition->state.evalfunc_private = condition;

    // The text is parsed only if there is no state yet.
    target.ri_TrigDesc->triggers[trigger].tgqual = const_cast<char *>("<>");
    target.ri_TrigWhenExprs[trigger] = &condition->state;
}

// Returns null if the table is not captured.
Condition *ensure_condition(ModifyTableState &statement, ResultRelInfo &target)
{
    for (int i = 0; target.ri_TrigDesc && i < target.ri_TrigDesc->numtriggers; i++) {
        const Trigger &trigger = target.ri_TrigDesc->triggers[i];
        if (!has_row_trigger_name(trigger) ||
            trigger.tgoid != capture_trigger_of(target.ri_RelationDesc))
            continue;
        if (!target.ri_TrigWhenExprs[i])
            add_condition(statement, target, i);
        return as<Condition>(target.ri_TrigWhenExprs[i]->evalfunc_private);
    }
    return nullptr;
}

void add_conditions(ModifyTableState &statement)
{
    for (ResultRelInfo &target : std::span(statement.resultRelInfo, statement.mt_nrels))
        ensure_condition(statement, target);
}

void start_executor(QueryDesc *query, int flags)
{
    start_hook.call_next(query, flags);
    if (flags & EXEC_FLAG_EXPLAIN_ONLY)
        return;
    if (IsA(query->planstate, ModifyTableState))
        add_conditions(*as<ModifyTableState>(query->planstate));
    for (ModifyTableState *other : each<ModifyTableState>(query->estate->es_auxmodifytables))
        add_conditions(*other);
}

} // namespace

// After an error in an SQL function, its executor's memory may outlast the subtransaction.
bool has_unfinished_statement(Oid leaf)
{
    return active.any([&](const Condition *condition) {
        return condition->leaf == leaf && SubTransactionIsActive(condition->subtransaction) &&
               !condition->statement->mt_done;
    });
}

void init_unqueued_capture()
{
    start_hook.install(ExecutorStart_hook, start_executor);
}

} // namespace dt
