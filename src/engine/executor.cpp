// Runs the operators of one incremental refresh, and holds their deltas.
#include "engine/executor.h"

#include "delta/net_changes.h"
#include "engine/lookups/source_copies.h"
#include "engine/state_tables.h"
#include "runtime/failure_point.h"

namespace dt::engine {

DeltaExecutor::DeltaExecutor(CompiledPlan &compiled, Callback<bool(int64 rows)> is_too_large)
    : compiled_(compiled), is_too_large_(is_too_large), context_(CurrentMemoryContext),
      environment_(create_queryEnv()), deltas_(compiled.plan.operators.size(), {})
{
}

DeltaExecutor::Ending DeltaExecutor::run(const Vector<int64> &changes, OutputWriter write_output)
{
    const Plan &plan = compiled_.plan;
    changes_ = changes;
    const bool may_write = !compiled_.substitutes;
    if (may_write)
        find_copies(compiled_);
    for (const Operator *op : plan.operators) {
        CHECK_FOR_INTERRUPTS();
        if (is_cut_short())
            break;
        if (op->inputs.empty() ||
            op->inputs.any([&](const Operator *input) { return is_changed(*input); }))
            in_scratch_context([&] { op->compute_delta(*this); });
        // A cached statement may name this delta even when it is empty.
        if (!op->is_linear())
            stored_delta(*op);
        if (op->inputs.empty())
            watch_rows(workload_.net_changes += deltas_[op->number].size);
        // A copy may depend on the time, which finish() must then store.
        if (!is_cut_short() && is_changed(*op) && copy_number(compiled_, op->rel)) {
            has_written_ = true;
            if (!update_copy(compiled_, *op, stored_delta(*op)))
                report_damage();
        }
        if (!is_cut_short() && may_write && add_copies(compiled_, *op))
            has_written_ = true;
    }

    if (!is_cut_short() && !compiled_.root_state_is_result && is_changed(plan.root())) {
        const auto output = [&](DeltaVisitor visit) {
            read_delta(plan.root(), plan.outputs, visit);
        };
        if (!write_output(output, result_counts_))
            report_damage();
        has_written_ = has_written_ || result_counts_.total() > 0;
    }
    if (!is_cut_short() && (has_written_ || changes.any([](int64 count) { return count > 0; })))
        for (const Operator *op : plan.operators)
            op->finish(*this);

    release_deltas();
    return is_damaged_ ? Ending::Damaged : has_given_up_ ? Ending::TooLarge : Ending::Done;
}

void DeltaExecutor::release_deltas()
{
    for (const OperatorDelta &delta : deltas_)
        if (delta.stored)
            delta.stored->release();
}

// The rows of all such runs are added up and reported as one join's, so that a refresh can give up
// on a long recursion and recompute.
void DeltaExecutor::run_again(const Vector<const Operator *> &operators, const Operator &changed,
                              DeltaSource delta, const Columns &columns, DeltaVisitor visit)
{
    constexpr int64 rows_for_run = 10; // what starting its statements costs
    DeltaExecutor again(compiled_, is_too_large_);
    again.set_delta(changed, delta);
    for (const Operator *op : operators) {
        CHECK_FOR_INTERRUPTS();
        if (!again.is_cut_short() &&
            op->inputs.any([&](const Operator *input) { return again.is_changed(*input); }))
            in_scratch_context([&] { op->compute_delta(again); });
        if (!op->is_linear())
            again.stored_delta(*op);
    }
    if (!again.is_cut_short())
        again.read_delta(*operators.back(), columns, visit);
    repeated_rows_ += rows_for_run + again.deltas_[changed.number].size;
    again.release_deltas();

    watch_rows(repeated_rows_);
    has_written_ = has_written_ || again.has_written_;
    is_damaged_ = is_damaged_ || again.is_damaged_;
    has_given_up_ = has_given_up_ || again.has_given_up_;
}

bool DeltaExecutor::has_changes(Oid source) const
{
    const Vector<Source> &sources = compiled_.plan.assessment.sources;
    return changes_[std::ranges::find(sources, source, &Source::relid) - sources.begin()] > 0;
}

int64 DeltaExecutor::input_size(const Operator &op) const
{
    int64 size = 0;
    for (const Operator *input : op.inputs)
        size += deltas_[input->number].size;
    return size;
}

const Delta &DeltaExecutor::stored_delta(const Operator &op)
{
    if (!deltas_[op.number].stored && !is_changed(op)) {
        start_delta(op);
        finish_delta(op);
    } else if (!deltas_[op.number].stored) {
        set_delta(op, [&](DeltaVisitor visit) { read_delta(op, op.rel->columns, visit); });
    }
    return *deltas_[op.number].stored;
}

void DeltaExecutor::read_delta(const Operator &op, const Columns &columns, DeltaVisitor visit)
{
    check_stack_depth();
    if (!is_changed(op))
        return;
    const OperatorDelta &delta = deltas_[op.number];
    if (const std::optional<Columns> passed =
            delta.stored ? std::nullopt : op.passed_columns(columns))
        return read_delta(op.input(), *passed, visit);

    const Places places = places_of(columns, op.rel->columns);
    Row picked = make_row(places.length());
    const auto pick_columns = [&](Row row, int64 weight) {
        pick(picked, row, places);
        visit(picked, weight);
    };
    if (delta.stored)
        return delta.stored->read(pick_columns);
    select_delta(
        StatementKey{op.number, Purpose::Delta, 0, {magnitude(delta.size)}},
        [&](Sql &sql) { return format("SELECT * FROM {} t", op.delta_sql(sql)); }, pick_columns);
}

Consolidator DeltaExecutor::sorted_delta(const Operator &op, const Columns &columns,
                                         const RowType &type, const Places &keys)
{
    Consolidator sorted(type, keys);
    read_delta(op, columns, [&](Row row, int64 weight) { sorted.add(row, weight); });
    return sorted;
}

Delta *DeltaExecutor::start_delta(const Operator &op)
{
    return deltas_[op.number].stored =
               in_context(context_, [&] { return make<Delta>(op.delta_desc); });
}

void DeltaExecutor::finish_delta(const Operator &op)
{
    OperatorDelta &delta = deltas_[op.number];
    delta.size = delta.stored->size();
    publish(*delta.stored, op.delta_name());
}

void DeltaExecutor::set_delta(const Operator &op, DeltaSource source)
{
    Delta *delta = in_context(context_, [&] { return make<Delta>(op.delta_desc); });
    store_net_changes(op.type, source, *delta);
    deltas_[op.number].stored = delta;
    finish_delta(op);
}

void DeltaExecutor::defer_delta(const LinearOperator &op)
{
    deltas_[op.number].size = input_size(op);
}

const Columns &DeltaExecutor::store_columns(const StatefulOperator &op) const
{
    return is_stored_in_result(compiled_, op) ? compiled_.plan.outputs : op.state_columns();
}

void DeltaExecutor::update_state(const StatefulOperator &op, Callback<void(StateStore &)> body)
{
    const bool records = !is_stored_in_result(compiled_, op) && !deltas_[op.number].stored;
    write_state(op, [&](StateStore &store) {
        if (records)
            store.record_writes(start_delta(op), places_of(op.rel->columns, op.state_columns()));
        body(store);
    });
    if (records)
        finish_delta(op);
}

void DeltaExecutor::write_state(const StatefulOperator &op, Callback<void(StateStore &)> body)
{
    StateStore &store = open_state(compiled_, op);
    body(store);
    close_state(compiled_, store);
    has_written_ = has_written_ || store.counts().total() > 0;
    if (is_stored_in_result(compiled_, op))
        result_counts_ = store.counts();
    reach(FailurePoint::StateWritten);
}

void DeltaExecutor::read_state(const StatefulOperator &op, Callback<void(StateStore &)> body)
{
    StateStore &store = open_state(compiled_, op);
    body(store);
    store.close();
}

void DeltaExecutor::select(std::optional<StatementKey> key, SqlWriter write, RowVisitor visit)
{
    const auto analyse = [&] {
        PlanSql sql(compiled_, true);
        return sql.analyse(write(sql), environment_);
    };
    run_for_delta(compiled_, key, environment_, analyse, visit, has_given_up_);
}

void DeltaExecutor::select_delta(std::optional<StatementKey> key, SqlWriter write,
                                 DeltaVisitor visit)
{
    select(key, write, [&](Row row) { visit(row.from(1), DatumGetInt64(row.values[0])); });
}

void DeltaExecutor::publish(const Delta &delta, Text name)
{
    in_context(context_, [&] { delta.publish(environment_, name); });
}

void DeltaExecutor::watch_rows(int64 rows)
{
    note_rows(rows);
    if (rows < next_check_ || has_given_up_)
        return;
    next_check_ = rows + rows / 8;
    has_given_up_ = is_too_large_(rows);
}

} // namespace dt::engine
