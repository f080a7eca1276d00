#include "delta/weight_table.h"

extern "C" {
#include <port/pg_bitutils.h>
}

namespace dt {

// Eight bytes, so that probing touches little memory.
struct WeightSlot {
    uint32 number : 31; // of the entry
    uint32 status : 1;
    uint32 hash;
};

#define SH_PREFIX slots
#define SH_ELEMENT_TYPE WeightSlot
#define SH_KEY_TYPE uint32
#define SH_KEY number
#define SH_HASH_KEY(table, number) 0 // the hash is always given
#define SH_EQUAL(table, stored, added) as<WeightTable>((table)->private_data)->holds_pending(stored)
#define SH_STORE_HASH
#define SH_GET_HASH(table, slot) (slot)->hash
#define SH_FILLFACTOR 0.5
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include <lib/simplehash.h>

namespace {

constexpr size_t min_block_bytes = 1 << 10;
constexpr size_t max_block_bytes = 1 << 15;

// In rows before the visit.
constexpr size_t preview_distance = 8;
constexpr size_t prefetch_distance = 2 * preview_distance;

} // namespace

WeightTable::WeightTable(const RowType &type)
    : type_(type), context_(make_context("dynamic_table weights"))
{
}

bool WeightTable::holds_pending(uint32 number) const
{
    return type_.identical(row_of(entries_[number]), row_of(pending_));
}

WeightedRow WeightTable::weighted_row_of(Entry *entry) const
{
    return {row_of(entry), entry->weight,
            std::span(entry->id_count > 1 ? entry->ids : &entry->id, entry->id_count)};
}

WeightTable::Entry *WeightTable::make_entry(Row row)
{
    const size_t size = sizeof(Entry) + type_.size_of_copy(row);
    if (size > free_space_.size()) {
        const size_t block = std::max(
            size, std::clamp(entries_.size() * sizeof(Entry), min_block_bytes, max_block_bytes));
        free_space_ = {as<char>(MemoryContextAllocHuge(context_, block)), block};
    }
    auto *entry = as<Entry>(free_space_.data());
    free_space_ = free_space_.subspan(size);
    type_.copy_to(as<char>(entry + 1), row);
    return entry;
}

void WeightTable::add_id(Entry &entry, RowId id)
{
    const size_t count = entry.id_count++;
    if (std::has_single_bit(count)) {
        auto *more = as<RowId>(MemoryContextAllocHuge(context_, 2 * count * sizeof(RowId)));
        std::copy_n(count == 1 ? &entry.id : entry.ids, count, more);
        entry.ids = more;
    }
    (count == 0 ? entry.id : entry.ids[count]) = id;
}

void WeightTable::add(Row row, uint64 hash, int64 weight, RowId id)
{
    if (!slots_)
        slots_ = slots_create(context_, 8, this);
    __builtin_prefetch(&slots_->data[hash >> 32 & slots_->sizemask]);
    enter_pending();
    pending_ = new (make_entry(row)) Entry{hash, weight, id != RowId::None, {id}};
}

void WeightTable::enter_pending()
{
    if (!pending_)
        return;
    // This object may have been moved in memory since the last call.
    slots_->private_data = this;
    bool is_known = false;
    const WeightSlot *slot =
        slots_insert_hash(slots_, entries_.size(), pending_->hash >> 32, &is_known);
    Entry *added = std::exchange(pending_, nullptr);
    if (!is_known)
        return in_context(context_, [&] { entries_.push_back(added); });

    Entry &entry = *entries_[slot->number];
    if (pg_add_s64_overflow(entry.weight, added->weight, &entry.weight))
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("too many identical rows"));
    if (added->id_count > 0)
        add_id(entry, added->id);
    // Nothing has been made since, so the free space begins where this entry ends.
    free_space_ = {as<char>(added), free_space_.data() + free_space_.size()};
}

std::span<WeightTable::Entry *> WeightTable::live_entries()
{
    enter_pending();
    return {entries_.begin(),
            std::remove_if(entries_.begin(), entries_.end(),
                           [](const Entry *entry) { return entry->weight == 0; })};
}

void WeightTable::sort(std::span<Entry *> entries, const Places &keys, TieBreaker tie_breaker)
{
    if (entries.size() < 2)
        return;
    slots_destroy(slots_);
    const std::span items(
        as<SortItem>(MemoryContextAllocHuge(context_, entries.size() * sizeof(SortItem))),
        entries.size());
    std::ranges::transform(entries, items.begin(), [](Entry *entry) {
        return SortItem{0, as<char>(entry + 1)};
    });
    in_context(context_, [&] { sort_by_keys(items, type_, keys, tie_breaker); });
    std::ranges::transform(items, entries.begin(),
                           [](const SortItem &item) { return as<Entry>(item.copy) - 1; });
}

void WeightTable::drain(const Places &keys, Visitor visit, Preview preview)
{
    const std::span entries = live_entries();
    if (!keys.empty())
        sort(entries, keys, nullptr);
    visit_and_clear(entries, visit, preview);
}

void WeightTable::drain_as_run(const Places &keys, Visitor visit)
{
    const std::span entries = live_entries();
    sort(entries, keys, [](const SortItem &item) { return (as<Entry>(item.copy) - 1)->hash; });
    visit_and_clear(entries, visit, {});
}

void WeightTable::visit_and_clear(std::span<Entry *> entries, Visitor visit, Preview preview)
{
    const size_t count = entries.size();
    for (size_t i = 0, previewed = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        const char *ahead = as<char>(entries[std::min(i + prefetch_distance, count - 1)]);
        for (int offset : {0, 64, 128})
            __builtin_prefetch(ahead + offset);
        for (; preview && previewed < std::min(i + preview_distance, count); previewed++)
            (*preview)(weighted_row_of(entries[previewed]));
        visit(weighted_row_of(entries[i]), entries[i]->hash);
    }
    free_space_ = {};
    entries_ = {};
    slots_ = nullptr;
    MemoryContextReset(context_);
}

} // namespace dt
