// The on-disk part of consolidation: runs of rows, each sorted by some keys and then by hash, and
// their merge. A tuplesort would sort each run by comparisons, which takes several times as long as
// the sort by radix.
#pragma once

#include "delta/row_order.h"

struct LogicalTape;
struct LogicalTapeSet;

namespace dt {

class SortedRuns {
public:
    struct Tag {
        uint64 hash;
        int64 weight;
        RowId id;
    };

    // The row lasts until the visitor returns.
    using Visitor = Callback<void(Row row, const Tag &tag)>;

    // It allocates in the memory context that is current now.
    SortedRuns(const RowType &type, const Places &keys);

    // Appends to the current run.
    void add(Row row, Tag tag);
    void end_run();

    // Visits the rows of all runs in order, and frees them.
    void finish(Visitor visit);

private:
    struct Run {
        LogicalTape *tape;
        int merges; // that its rows have been through
    };

    void merge_last(int count, Visitor visit);

    MemoryContext context_;
    TupleDesc desc_;
    RowOrder order_;
    LogicalTapeSet *tapes_;
    LogicalTape *current_ = nullptr;
    Vector<Run> runs_; // those with the most merges first
};

} // namespace dt
