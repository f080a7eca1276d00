#include "delta/consolidator.h"

namespace dt {
namespace {

// Merged rows are consolidated in batches that fit in the processor's cache.
constexpr size_t merged_batch_bytes = 128 * 1024;

} // namespace

Consolidator::Consolidator(const RowType &type, const Places &keys)
    : type_(type), keys_(keys), context_(CurrentMemoryContext), rows_(type)
{
}

void Consolidator::add(Row row, int64 weight, RowId id)
{
    rows_.add(row, type_.hash(row), weight, id);
    if (rows_.bytes() > std::min(work_mem * size_t{1024}, MaxAllocSize))
        spill();
}

void Consolidator::spill()
{
    if (!runs_)
        runs_ = in_context(context_, [&] { return make<SortedRuns>(type_, keys_); });
    rows_.drain_as_run(keys_, [&](const WeightedRow &next, uint64 hash) {
        // A spilled row has room for one id.
        runs_->add(next.row, {hash, next.weight, next.ids.empty() ? RowId::None : next.ids[0]});
        for (size_t i = 1; i < next.ids.size(); i++)
            runs_->add(next.row, {hash, 0, next.ids[i]});
    });
    runs_->end_run();
}

// The merge brings identical rows together, mixed only with others that have the same hash. So a
// batch may end wherever the hash changes.
void Consolidator::finish_spilled(WeightTable::Visitor visit, Preview preview)
{
    spill();
    uint64 hash = 0;
    runs_->finish([&](Row row, const SortedRuns::Tag &tag) {
        if (std::exchange(hash, tag.hash) != tag.hash && rows_.bytes() > merged_batch_bytes)
            rows_.drain({}, visit, preview);
        rows_.add(row, tag.hash, tag.weight, tag.id);
    });
    rows_.drain({}, visit, preview);
}

void Consolidator::finish(Callback<void(const WeightedRow &)> visit, Preview preview)
{
    MemoryContext scratch = make_context("dynamic_table row");
    const auto visit_one = [&](const WeightedRow &next, uint64) {
        in_context(scratch, [&] { visit(next); });
        MemoryContextReset(scratch);
    };
    if (runs_)
        finish_spilled(visit_one, preview);
    else
        rows_.drain(keys_, visit_one, preview);
    rows_.release();
    MemoryContextDelete(scratch);
}

void for_each_group(Consolidator &delta, const RowType &type, const Places &keys,
                    Callback<void(Row first)> begin, Callback<void(const WeightedRow &)> visit,
                    Callback<void()> end, Preview preview)
{
    const RowOrder order(type, keys);
    MemoryContext context = make_context("dynamic_table group");
    std::optional<Row> first;
    const auto take = [&](const WeightedRow &next) {
        if (!first || order.compare(*first, next.row) != 0)
            in_context(context, [&] {
                if (first)
                    end();
                MemoryContextReset(context);
                begin(*(first = type.copy(next.row)));
            });
        visit(next);
    };
    delta.finish(take, preview);
    if (first)
        in_context(context, end);
    MemoryContextDelete(context);
}

} // namespace dt
