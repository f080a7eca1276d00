// The in-memory part of consolidation: a hash table from rows to the sums of their weights.
#pragma once

#include "delta/key_sort.h"

namespace dt {

// A row of a consolidated delta. No other row is identical to it, and its weight is not 0.
struct WeightedRow {
    Row row;
    int64 weight;
    std::span<const RowId> ids; // of the stored rows that were added into it
};

// May be shown a row shortly before it is visited, and can then prefetch what the visit will read.
using Preview = std::optional<Callback<void(const WeightedRow &)>>;

class WeightTable {
public:
    explicit WeightTable(const RowType &type);

    // The hash is RowType::hash().
    void add(Row row, uint64 hash, int64 weight, RowId id);

    size_t bytes() const { return MemoryContextMemAllocated(context_, false); }

    using Visitor = Callback<void(const WeightedRow &, uint64 hash)>;

    // Visits the consolidated rows and empties the table. They come in the order of the keys or, if
    // there are none, in that of their arrival.
    void drain(const Places &keys, Visitor visit, Preview preview = {});

    // Likewise, in the order of the keys and then of the hashes.
    void drain_as_run(const Places &keys, Visitor visit);

    void release() { MemoryContextDelete(context_); }

    // For simplehash.h: whether the entry with this number has the row of the pending one.
    bool holds_pending(uint32 number) const;

private:
    // A copy of its row follows it in memory.
    struct alignas(MAXIMUM_ALIGNOF) Entry {
        uint64 hash;
        int64 weight;
        size_t id_count;
        union {
            RowId id;   // if there is one
            RowId *ids; // if there are more
        };
    };

    Row row_of(Entry *entry) const { return type_.copy_at(as<char>(entry + 1)); }
    WeightedRow weighted_row_of(Entry *entry) const;
    Entry *make_entry(Row row);
    void add_id(Entry &entry, RowId id);
    void enter_pending();
    std::span<Entry *> live_entries();
    void sort(std::span<Entry *> entries, const Places &keys, TieBreaker tie_breaker);
    void visit_and_clear(std::span<Entry *> entries, Visitor visit, Preview preview);

    const RowType &type_;
    MemoryContext context_;
    Vector<Entry *> entries_;
    struct slots_hash *slots_ = nullptr;
    std::span<char> free_space_; // for entries, which palloc() would round up to a power of 2

    // The last row waits outside the hash table until the next comes, while the CPU fetches its
    // slot.
    Entry *pending_ = nullptr;
};

} // namespace dt
