// To consolidate a delta is to sum the weights of identical rows, and drop those that come to 0.
#pragma once

#include "delta/delta.h"
#include "delta/sorted_runs.h"
#include "delta/weight_table.h"

namespace dt {

// Consolidates a delta and sorts it by some columns. Past work_mem it spills to disk.
class Consolidator {
public:
    // The type must outlive it.
    Consolidator(const RowType &type, const Places &keys);

    void add(Row row, int64 weight, RowId id = RowId::None);

    // Visits the consolidated rows, in a memory context that is reset after each, and frees them.
    void finish(Callback<void(const WeightedRow &)> visit, Preview preview = {});

private:
    void spill();
    void finish_spilled(WeightTable::Visitor visit, Preview preview);

    const RowType &type_;
    Places keys_;
    MemoryContext context_;
    WeightTable rows_;
    SortedRuns *runs_ = nullptr; // once the rows have exceeded work_mem
};

// Finishes a consolidator that sorts by the keys, one group of equal keys at a time. The group's
// first row, and whatever begin and end allocate, last until the group has ended.
void for_each_group(Consolidator &delta, const RowType &type, const Places &keys,
                    Callback<void(Row first)> begin, Callback<void(const WeightedRow &)> visit,
                    Callback<void()> end, Preview preview = {});

} // namespace dt
