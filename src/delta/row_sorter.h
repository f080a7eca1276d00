// Sorting rows by given operators, in memory or past work_mem on disk.
#pragma once

#include "delta/row_order.h"

namespace dt {

// A column to sort by, under the collation of its field.
struct SortColumn {
    int place;
    Oid op; // "<" or ">" of a B-tree family
    bool nulls_first;
};

SortColumn reversed(const SortColumn &column);
RowOrder row_order(const RowType &type, std::span<const SortColumn> order);

// Each row carries a number of the caller's, such as a weight.
class RowSorter {
public:
    struct TaggedRow {
        Row row;
        int64 tag;
    };

    // The order must not be empty.
    static RowSorter *begin(const RowType &type, const Vector<SortColumn> &order);

    void add(Row row, int64 tag);

    // The first call sorts, and no row may be added after it. A row lasts until the next call.
    std::optional<TaggedRow> next();

    // Frees the sorter itself too.
    void release();

private:
    MemoryContext context_ = nullptr;
    Tuplesortstate *sort_ = nullptr;
    TupleTableSlot *input_ = nullptr;
    TupleTableSlot *output_ = nullptr;
    bool is_sorted_ = false;
};

} // namespace dt
