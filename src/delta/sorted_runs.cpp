#include "delta/sorted_runs.h"

extern "C" {
#include <lib/binaryheap.h>
#include <utils/logtape.h>
}

namespace dt {
namespace {

constexpr size_t max_read_buffer_bytes = 32 * BLCKSZ;

// On a tape, each row's copy follows one of these.
struct Header {
    SortedRuns::Tag tag;
    size_t size;
};

// Reads a run's rows, one at a time.
class Cursor {
public:
    Cursor(LogicalTape *tape, const RowType &type) : tape_(tape), type_(type) {}

    Row row() const { return type_.copy_at(buffer_); }
    const SortedRuns::Tag &tag() const { return header_.tag; }

    // Returns false at the end of the run.
    bool advance()
    {
        if (!read(&header_, sizeof(header_)))
            return false;
        if (header_.size > capacity_) {
            capacity_ = header_.size;
            buffer_ = as<char>(repalloc_huge(buffer_, capacity_));
        }
        if (!read(buffer_, header_.size))
            elog(ERROR, "unexpected end of tape");
        type_.relocate(buffer_);
        return true;
    }

    void close()
    {
        LogicalTapeClose(tape_);
        pfree(buffer_);
        pfree(this);
    }

private:
    bool read(void *into, size_t size) { return LogicalTapeRead(tape_, into, size) == size; }

    LogicalTape *tape_;
    const RowType &type_;
    Header header_ = {};
    size_t capacity_ = 0;
    char *buffer_ = as<char>(palloc(0));
};

// A binaryheap has its greatest element first, so this is the reverse of the rows' order.
int compare_cursors(Datum first, Datum second, void *order)
{
    const auto *left = as<Cursor>(DatumGetPointer(second));
    const auto *right = as<Cursor>(DatumGetPointer(first));
    if (const int result = as<RowOrder>(order)->compare(left->row(), right->row()))
        return result;
    return (left->tag().hash > right->tag().hash) - (left->tag().hash < right->tag().hash);
}

} // namespace

SortedRuns::SortedRuns(const RowType &type, const Places &keys)
    : type_(type), context_(make_context("dynamic_table runs")),
      order_(in_context(context_, [&] { return RowOrder(type, keys); })),
      tapes_(in_context(context_, [] { return LogicalTapeSetCreate(false, nullptr, -1); }))
{
}

void SortedRuns::add(Row row, const Tag &tag)
{
    Header header = {tag, type_.size_of_copy(row)};
    in_context(context_, [&] {
        if (!current_)
            current_ = LogicalTapeCreate(tapes_);
        LogicalTapeWrite(current_, &header, sizeof(header));
        LogicalTapeWrite(current_, row.values, header.size);
    });
}

// Each run takes memory while it is read, so runs of like length are merged once there are many.
void SortedRuns::end_run()
{
    const int count = tuplesort_merge_order(work_mem * int64{1024});
    const size_t buffer_bytes = std::min(work_mem * size_t{1024} / count, max_read_buffer_bytes);
    for (int merges = 0; current_; merges++) {
        in_context(context_, [&] {
            LogicalTapeRewindForRead(current_, buffer_bytes);
            runs_.push_back({std::exchange(current_, nullptr), merges});
        });
        if (runs_.length() >= count && runs_[runs_.length() - count].merges == merges)
            merge_last(count, [&](Row row, const Tag &tag) { add(row, tag); });
    }
}

void SortedRuns::merge_last(int count, Visitor visit)
{
    binaryheap *heap = in_context(context_, [&] {
        binaryheap *cursors = binaryheap_allocate(count, compare_cursors, &order_);
        for (int i = 0; i < count; i++) {
            auto *cursor = make<Cursor>(runs_.back().tape, type_);
            runs_.pop_back();
            if (!cursor->advance())
                elog(ERROR, "unexpected end of tape");
            binaryheap_add(cursors, PointerGetDatum(cursor));
        }
        return cursors;
    });
    while (!binaryheap_empty(heap)) {
        CHECK_FOR_INTERRUPTS();
        auto *cursor = as<Cursor>(DatumGetPointer(binaryheap_first(heap)));
        visit(cursor->row(), cursor->tag());
        in_context(context_, [&] {
            if (cursor->advance())
                return binaryheap_replace_first(heap, PointerGetDatum(cursor));
            binaryheap_remove_first(heap);
            cursor->close();
        });
    }
    binaryheap_free(heap);
}

void SortedRuns::finish(Visitor visit)
{
    LogicalTapeSetForgetFreeSpace(tapes_);
    merge_last(runs_.length(), visit);
    LogicalTapeSetClose(tapes_);
    MemoryContextDelete(context_);
}

} // namespace dt
