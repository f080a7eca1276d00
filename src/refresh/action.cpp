// The steps of each refresh action, and the fallbacks from an incremental one.
#include "refresh/action.h"

#include "capture/isolation.h"
#include "engine/executor.h"
#include "engine/lookups/source_copies.h"
#include "engine/state_tables.h"
#include "pg/data_error.h"
#include "planner/time/clock_text.h"
#include "runtime/failure_point.h"
#include "runtime/progress.h"
#include "sinks/indexes.h"
#include "storage/heap_table.h"

namespace dt {
namespace {

using engine::DeltaExecutor;

bool is_overflow(const ErrorData *error)
{
    return ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_PROGRAM_LIMIT_EXCEEDED ||
           error->sqlerrcode == ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE ||
           error->sqlerrcode == ERRCODE_DATETIME_VALUE_OUT_OF_RANGE;
}

class Action {
public:
    Action(const Definition &definition, const Choice &choice, sinks::Sink &sink)
        : definition_(definition), sink_(sink), compiled_(choice.compiled), record_(choice.record)
    {
    }

    RefreshOutcome run(const Choice &choice);

private:
    const engine::Plan &plan() const { return compiled_->plan; }

    Text try_plan(Callback<void()> body);
    WriteCounts run_query();
    void recompute_without_plan(RefreshAction action, Text reason);
    void apply(const Backlog &backlog);
    void rebuild(RefreshAction action, Text reason, std::optional<Saving> saving = {});
    void replan();
    void check_plan_fits_snapshot() const;
    void move_offsets();

    const Definition &definition_;
    sinks::Sink &sink_;
    engine::CompiledPlan *compiled_;
    BuildRecord record_;
    RefreshOutcome outcome_;
    bool needs_caution_ = false; // the plan failed, perhaps in a row that nothing asks for
};

RefreshOutcome Action::run(const Choice &choice)
{
    // A composite snapshot must list every transaction from its base up to this one, so the id is
    // drawn before the slow work, and not at the first write.
    if (choice.action == RefreshAction::Incremental ? choice.backlog && choice.backlog->total() > 0
                                                    : choice.action != RefreshAction::NoData)
        GetTopTransactionId();
    if (choice.is_requested)
        outcome_.rows += sink_.clear();
    if (!compiled_->is_incremental()) {
        if (choice.action != RefreshAction::NoData)
            recompute_without_plan(choice.action, choice.reason);
    } else if (choice.action == RefreshAction::Full ||
               choice.action == RefreshAction::Reinitialize) {
        rebuild(choice.action, choice.reason, choice.saving);
    } else if (choice.action == RefreshAction::Incremental &&
               !engine::widen_state_tables(*compiled_)) {
        rebuild(RefreshAction::Reinitialize, "its state tables have lost an index");
    } else {
        sinks::ensure_result_indexes(*compiled_, definition_);
        if (choice.action == RefreshAction::Incremental)
            apply(*choice.backlog);
        else if (record_.has_state)
            engine::adjust_copies(*compiled_);
    }
    outcome_.may_read_clock = may_read_clock_text(plan(), record_);
    return outcome_;
}

// The incremental plan can fail where the query would not. It may divide by zero in a row that a
// later operator drops, or a sum in its state may overflow. After such an error this undoes the
// body's work, and returns the reason to run the query instead.
Text Action::try_plan(Callback<void()> body)
{
    if (!plan().speculates && !plan().may_overflow && !plan().parses_times) {
        body();
        return nullptr;
    }
    ErrorData *error = try_in_subtransaction([&] {
        // As early as the transaction's own id, for the same reason.
        if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
            GetCurrentTransactionId();
        body();
    });
    if (error && !(plan().speculates ? is_data_error : is_overflow)(error))
        ReThrowError(error);
    finish_command();
    needs_caution_ = error && plan().speculates && !record_.is_cautious() &&
                     !planner::is_clock_text(error) &&
                     ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_PROGRAM_LIMIT_EXCEEDED;
    if (error && planner::is_clock_text(error))
        return "it reads a text such as 'today' or 'now' as a time";
    return error ? format("its plan met an error that the query does not: {}",
                          unpack_sql_state(error->sqlerrcode))
                 : nullptr;
}

// Drops the state tables, and takes the result from the query as it is written.
WriteCounts Action::run_query()
{
    engine::discard_state(*compiled_);
    return sink_.replace(*compiled_, copy_node(plan().query), nullptr);
}

// For a query that can't be maintained incrementally, and so at most asks whether its sources were
// written.
void Action::recompute_without_plan(RefreshAction action, Text reason)
{
    outcome_.action = action;
    outcome_.reason = reason;
    const bool is_same_query = record_.exists() && record_.fingerprint == plan().fingerprint;
    if (!is_same_query || !plan().assessment.sources.empty())
        mark_consumed(definition_.relid, plan().assessment.sources);
    outcome_.rows += run_query();
    if (!is_same_query)
        save_build_record({.relid = record_.relid,
                           .fingerprint = plan().fingerprint,
                           .location = record_.location});
}

void Action::apply(const Backlog &backlog)
{
    report_phase("applying changes");
    check_plan_fits_snapshot();
    const TimestampTz start = GetCurrentTimestamp();
    finish_command();
    CostModel costs(record_, plan(), work_mem);
    std::optional<Saving> saving;
    MemoryContext context = CurrentMemoryContext;
    const auto is_too_large = [&](int64 rows) {
        if (definition_.options.refresh_mode == RefreshMode::Auto)
            saving = in_context(context, [&] { return costs.weigh_rows(rows); });
        return saving.has_value();
    };
    const auto write_output = [&](DeltaSource output, WriteCounts &counts) {
        return sink_.apply(*compiled_, output, counts);
    };
    DeltaExecutor executor(*compiled_, is_too_large);
    DeltaExecutor::Ending ending = DeltaExecutor::Ending::Done;
    if (Text reason = try_plan([&] { ending = executor.run(backlog.changes, write_output); }))
        return rebuild(RefreshAction::Full, reason);
    outcome_.rows += executor.result_counts();
    const int64 changes = backlog.total();
    if (ending == DeltaExecutor::Ending::TooLarge) {
        costs.learn_from_workload(changes, executor.workload());
        return rebuild(RefreshAction::Full, saving->reason, saving);
    }
    if (ending == DeltaExecutor::Ending::Damaged) {
        ereport(WARNING, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("dynamic table \"%s\" lacks a row that it should have, and is rebuilt",
                       get_rel_name(definition_.relid)),
                errhint("A function that it calls may be wrongly marked IMMUTABLE."));
        return rebuild(RefreshAction::Reinitialize, "a row that had to go was not there");
    }
    if (executor.has_met_large_partitions()) {
        record_.has_large_partitions = true;
        replan();
        return rebuild(RefreshAction::Reinitialize,
                       "the partitions of its window have grown too large to recompute");
    }
    if (changes == 0 && !executor.has_written())
        return;
    outcome_.action = RefreshAction::Incremental;
    outcome_.changes_read = changes;
    move_offsets();
    const bool has_learnt = costs.learn_from_change(
        changes, executor.workload(), GetCurrentTimestamp() - start, executor.result_counts());
    if (std::exchange(record_.was_for_cost, false) || has_learnt)
        save_build_record(record_);
}

// Builds the state tables from the sources, and the result from those.
void Action::rebuild(RefreshAction action, Text reason, std::optional<Saving> saving)
{
    if (sink_.update_plan_needs())
        compiled_ = &sinks::plan_for(definition_);
    check_plan_fits_snapshot();
    const TimestampTz start = GetCurrentTimestamp();
    outcome_.action = action;
    outcome_.reason = reason;
    // This also checks that the snapshot can read the sources, which is best known early.
    move_offsets();
    finish_command();

    const bool skips_state =
        saving &&
        CostModel(record_, plan(), work_mem).prefers_no_state(compiled_->has_state_tables());
    WriteCounts counts;
    int64 state_time = 0;
    const auto build = [&] {
        const engine::BuiltState state = engine::build_state(*compiled_);
        counts = sink_.replace(*compiled_, state.result, nullptr);
        state_time = state.extra_time;
    };
    const bool is_first = !record_.exists();
    Text failure = skips_state || needs_caution_ ? nullptr : try_plan(build);
    if (needs_caution_) {
        outcome_.action = RefreshAction::Reinitialize;
        if (failure && !is_first)
            outcome_.reason = failure;
        record_.fingerprint = BuildRecord::as_cautious(plan().fingerprint);
        replan();
        failure = try_plan(build);
    }
    const bool has_state = !skips_state && !failure;
    if (!has_state)
        counts = run_query();
    outcome_.rows += counts;
    if (failure && !is_first) {
        outcome_.action = RefreshAction::Full;
        outcome_.reason = failure;
    }

    CostModel(record_, plan(), work_mem)
        .learn_from_recomputation(
            {GetCurrentTimestamp() - start, state_time, counts, has_state, saving});
    record_.fingerprint = plan().fingerprint;
    record_.has_state = has_state;
    record_.was_for_cost = saving.has_value();
    save_build_record(record_);
}

// The build record tells every process which kind of plan to make.
void Action::replan()
{
    record_.costs = {};
    save_build_record(record_);
    record_ = load_build_record(definition_.relid);
    CacheInvalidateRelcacheByRelid(definition_.relid);
    finish_command();
    compiled_ = &sinks::plan_for(definition_);
    check_plan_fits_snapshot();
    move_offsets();
    finish_command();
}

void Action::check_plan_fits_snapshot() const
{
    std::ranges::for_each(plan().assessment.sources, check_no_newer_constraints);
}

void Action::move_offsets()
{
    reach(FailurePoint::ResultWritten);
    mark_consumed(definition_.relid, plan().assessment.sources);
    reach(FailurePoint::OffsetMoved);
}

} // namespace

RefreshOutcome run_action(const Definition &definition, const Choice &choice, sinks::Sink &sink)
{
    return Action(definition, choice, sink).run(choice);
}

} // namespace dt
