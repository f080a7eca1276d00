#include "rows/net_table.h"

#include "pg/list.h"

namespace dt {

NetTable::NetTable(const RowType &type)
    : type_(type), context_(make_context("dynamic_table net rows"))
{
}

// Without a row, the first free slot.
NetTable::Slot &NetTable::find_slot(uint64 hash, const Row *row)
{
    for (size_t place = hash;; place++) {
        Slot &slot = slots_[place & (slots_.size() - 1)];
        if (slot.number == 0 || (row && slot.tag == hash >> 32 &&
                                 type_.identical(entries_[slot.number - 1]->row, *row)))
            return slot;
    }
}

void NetTable::grow()
{
    const size_t size = std::max<size_t>(16, slots_.size() * 4);
    if (!slots_.empty())
        pfree(slots_.data());
    slots_ = {as<Slot>(palloc_extended(size * sizeof(Slot), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO)),
              size};
    for (uint32 i = 0; i < entries_.size(); i++)
        find_slot(entries_[i]->hash, nullptr) = {i + 1,
                                                 static_cast<uint32>(entries_[i]->hash >> 32)};
}

void NetTable::add_location(Entry &entry, const ItemPointerData &location)
{
    const size_t count = entry.location_count++;
    if (std::has_single_bit(count)) {
        auto *more =
            as<ItemPointerData>(palloc_extended(2 * count * sizeof(location), MCXT_ALLOC_HUGE));
        entry.locations = std::copy_n(entry.locations, count, more) - count;
    }
    entry.locations[count] = location;
}

void NetTable::add(Row row, uint64 hash, int64 weight, const ItemPointerData *location)
{
    in_context(context_, [&] {
        if (entries_.size() * 2 >= slots_.size())
            grow();
        Slot &slot = find_slot(hash, &row);
        if (slot.number == 0) {
            Entry *entry = make<Entry>(hash, 0, type_.copy(row));
            entry->locations = &entry->first_location;
            entries_.push_back(entry);
            slot = {static_cast<uint32>(entries_.size()), static_cast<uint32>(hash >> 32)};
        }
        Entry &entry = *entries_[slot.number - 1];
        if (pg_add_s64_overflow(entry.weight, weight, &entry.weight))
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("too many identical rows"));
        if (location)
            add_location(entry, *location);
    });
}

void NetTable::drain(const RowOrder *order, Callback<void(const NetRow &, uint64 hash)> visit)
{
    Entry **end = std::remove_if(entries_.begin(), entries_.end(),
                                 [](const Entry *entry) { return entry->weight == 0; });
    const std::span live(entries_.begin(), end);
    if (order)
        qsort_interruptible(
            live.data(), live.size(), sizeof(Entry *),
            [](const void *left, const void *right, void *by) {
                return as<RowOrder>(by)->compare((*as<Entry *>(left))->row,
                                                 (*as<Entry *>(right))->row);
            },
            as<void>(order));
    for (const Entry *entry : live) {
        CHECK_FOR_INTERRUPTS();
        visit({entry->row, entry->weight, {entry->locations, entry->location_count}}, entry->hash);
    }
    entries_ = {};
    slots_ = {};
    MemoryContextReset(context_);
}

} // namespace dt
