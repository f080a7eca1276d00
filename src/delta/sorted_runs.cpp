#include "delta/sorted_runs.h"

#include "pg/compat/access.h"

extern "C" {
#include <lib/binaryheap.h>
#include <utils/logtape.h>
}

namespace dt {
namespace {

constexpr size_t max_read_buffer_bytes = 32 * BLCKSZ;

// Reads a run's rows. Each is its tag and then a minimal tuple, which begins with its length.
class Cursor {
public:
    Cursor(LogicalTape *tape, TupleDesc desc)
        : tape_(tape), slot_(MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple))
    {
    }

    Row row() const { return {slot_->tts_values, slot_->tts_isnull}; }
    const SortedRuns::Tag &tag() const { return tag_; }

    // Returns false at the end of the run.
    bool advance()
    {
        if (LogicalTapeRead(tape_, &tag_, sizeof(tag_)) == 0)
            return false;
        uint32 length = 0;
        read(&length, sizeof(length));
        auto *tuple = as<MinimalTupleData>(palloc(length));
        tuple->t_len = length;
        read(as<char>(tuple) + sizeof(length), length - sizeof(length));
        slot_getallattrs(ExecStoreMinimalTuple(tuple, slot_, true));
        return true;
    }

    void close()
    {
        LogicalTapeClose(tape_);
        ExecDropSingleTupleTableSlot(slot_);
        pfree(this);
    }

private:
    void read(void *into, size_t size)
    {
        if (LogicalTapeRead(tape_, into, size) != size)
            elog(ERROR, "unexpected end of tape");
    }

    LogicalTape *tape_;
    TupleTableSlot *slot_;
    SortedRuns::Tag tag_ = {};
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
    : context_(make_context("dynamic_table runs")),
      desc_(in_context(context_, [&] { return type.describe(0); })),
      order_(in_context(context_, [&] { return RowOrder(type, keys); })),
      tapes_(in_context(context_, [] { return LogicalTapeSetCreate(false, nullptr, -1); }))
{
}

void SortedRuns::add(Row row, Tag tag)
{
    in_context(context_, [&] {
        if (!current_)
            current_ = LogicalTapeCreate(tapes_);
        MinimalTuple tuple = form_minimal_tuple(desc_, row.values, row.nulls);
        LogicalTapeWrite(current_, &tag, sizeof(tag));
        LogicalTapeWrite(current_, tuple, tuple->t_len);
        pfree(tuple);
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
            auto *cursor = make<Cursor>(runs_.back().tape, desc_);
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
