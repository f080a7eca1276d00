// Summing the weights of identical rows, in memory.
#pragma once

#include "rows/row.h"

namespace dt {

// A row of a change in which no other is identical, and whose weight is not 0.
struct NetRow {
    Row row;
    int64 weight;
    std::span<const ItemPointerData> locations; // all that were given with it
};

class NetTable {
public:
    explicit NetTable(const RowType &type);

    // The hash is RowType::hash().
    void add(Row row, uint64 hash, int64 weight, const ItemPointerData *location);

    size_t bytes() const { return MemoryContextMemAllocated(context_, false); }

    // Visits the net rows in the order, or as they came if it is null, and empties the table.
    void drain(const RowOrder *order, Callback<void(const NetRow &, uint64 hash)> visit);

    void release() { MemoryContextDelete(context_); }

private:
    struct Entry {
        uint64 hash;
        int64 weight;
        Row row;
        ItemPointerData *locations;
        uint32 location_count;
        ItemPointerData first_location;
    };

    // The entry's place plus 1, or 0 if the slot is free, and some of its hash.
    struct Slot {
        uint32 number;
        uint32 tag;
    };

    Slot &find_slot(uint64 hash, const Row *row);
    void grow();
    void add_location(Entry &entry, const ItemPointerData &location);

    const RowType &type_;
    MemoryContext context_;
    Vector<Entry *> entries_;
    std::span<Slot> slots_;
};

} // namespace dt
