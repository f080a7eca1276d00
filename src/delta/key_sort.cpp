// The rows are sorted by their first key, those that tie by the second, and so on. A value of a
// common type is read as a series of 64-bit words that sort as it does, and those are sorted by
// radix. That visits each row about once, where comparisons would miss the CPU's cache many times.
#include "delta/key_sort.h"

extern "C" {
#include <port/pg_bswap.h>
#include <utils/uuid.h>
}

namespace dt {
namespace {

using Items = std::span<SortItem>;

constexpr size_t max_insertion_sort = 24;
constexpr int max_words = 8; // texts that agree in these are compared
constexpr size_t prefetch_distance = 8;

enum class Words { None, Int16, Int32, Int64, Uuid, Bytes };

Words words_of(const Field &field)
{
    switch (field.type) {
    case BOOLOID:
    case INT2OID:
        return Words::Int16;
    case INT4OID:
    case DATEOID:
        return Words::Int32;
    case INT8OID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return Words::Int64;
    case UUIDOID:
        return Words::Uuid;
    case TEXTOID:
    case VARCHAROID:
        return field.grouping_collation() == C_COLLATION_OID ? Words::Bytes : Words::None;
    default:
        return Words::None;
    }
}

uint64 signed_word(int64 value)
{
    return static_cast<uint64>(value) ^ uint64 { 1 } << 63;
}

// A text has no zero byte, so zeros can stand for those past its end.
uint64 word_in(const char *bytes, size_t size, int number)
{
    const size_t start = number * sizeof(uint64);
    uint64 word = 0;
    if (start + sizeof(word) <= size) {
        std::memcpy(&word, bytes + start, sizeof(word));
        return pg_ntoh64(word);
    }
    for (size_t i = start; i < size; i++)
        word |= uint64{static_cast<unsigned char>(bytes[i])} << (56 - 8 * (i - start));
    return word;
}

// Nothing if the value is toasted.
std::optional<uint64> word_of(Words kind, const Field &field, Datum value, int number)
{
    switch (kind) {
    case Words::Int16:
        return signed_word(field.type == BOOLOID ? DatumGetBool(value) : DatumGetInt16(value));
    case Words::Int32:
        return signed_word(DatumGetInt32(value));
    case Words::Int64:
        return signed_word(DatumGetInt64(value));
    case Words::Uuid:
        return word_in(DatumGetPointer(value), UUID_LEN, number);
    case Words::Bytes:
        if (auto *text = as<varlena>(DatumGetPointer(value));
            !VARATT_IS_EXTERNAL(text) && !VARATT_IS_COMPRESSED(text))
            return word_in(VARDATA_ANY(text), VARSIZE_ANY_EXHDR(text), number);
        break;
    case Words::None:
        break;
    }
    return std::nullopt;
}

bool is_last_word(Words kind, uint64 word, int number)
{
    return kind == Words::Bytes ? (word & 0xff) == 0 : kind != Words::Uuid || number == 1;
}

void insertion_sort(Items items)
{
    for (size_t i = 1; i < items.size(); i++) {
        const SortItem item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].word > item.word; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

// Distributes the items by the highest eight bits in which their words differ, and so on down.
void sort_by_words(Items items, SortItem *spare)
{
    if (items.size() <= max_insertion_sort)
        return insertion_sort(items);
    CHECK_FOR_INTERRUPTS();
    uint64 differing = 0;
    for (const SortItem &item : items)
        differing |= item.word ^ items[0].word;
    if (differing == 0)
        return;

    const int shift = std::max(0, static_cast<int>(std::bit_width(differing)) - 8);
    const auto digit = [&](const SortItem &item) { return item.word >> shift & 0xff; };
    std::array<uint32, 256> places = {};
    for (const SortItem &item : items)
        places[digit(item)]++;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), uint32{0});
    for (const SortItem &item : items)
        spare[places[digit(item)]++] = item;
    std::copy_n(spare, items.size(), items.begin());
    for (uint32 start = 0; uint32 end : places) {
        if (end - start > 1)
            sort_by_words(items.subspan(start, end - start), spare);
        start = end;
    }
}

// Here an item's word is its value in the order's first column, which settles most comparisons.
struct Comparison {
    const RowType &type;
    RowOrder order;
    TieBreaker tie_breaker;

    int compare(const SortItem &left, const SortItem &right) const
    {
        int result = order.compare_first_keys({left.word, false}, {right.word, false});
        if (result == 0)
            result = order.compare(type.copy_at(left.copy), type.copy_at(right.copy));
        if (result != 0 || !tie_breaker)
            return result;
        return (tie_breaker(left) > tie_breaker(right)) - (tie_breaker(left) < tie_breaker(right));
    }
};

#define ST_SORT sort_by_comparison
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE_ARG_TYPE const Comparison
#define ST_COMPARE(left, right, comparison) (comparison)->compare(*(left), *(right))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include <lib/sort_template.h>

class KeySorter {
public:
    KeySorter(const RowType &type, const Places &keys, TieBreaker tie_breaker, size_t count)
        : type_(type), tie_breaker_(tie_breaker),
          spare_(as<SortItem>(palloc_extended(count * sizeof(SortItem), MCXT_ALLOC_HUGE)))
    {
        for (int place : keys)
            keys_.push_back({place, words_of(type.fields[place])});
    }

    // The items tie in the keys before this one, and in that many of its words.
    void sort(Items items, int key_number, int word_number)
    {
        if (items.size() < 2)
            return;
        if (key_number == keys_.length())
            return break_ties(items);
        check_stack_depth();
        CHECK_FOR_INTERRUPTS();
        const Key &key = keys_[key_number];
        const Field &field = type_.fields[key.place];

        // The nulls move to the end.
        size_t count = 0;
        bool has_words = word_number < max_words;
        for (size_t i = 0; i < items.size(); i++) {
            prefetch(items[std::min(i + prefetch_distance, items.size() - 1)]);
            const NullableDatum value = type_.copy_at(items[i].copy)[key.place];
            if (value.isnull)
                continue;
            const std::optional<uint64> word = word_of(key.words, field, value.value, word_number);
            has_words = has_words && word;
            items[i].word = word.value_or(0);
            std::swap(items[count++], items[i]);
        }
        sort(items.subspan(count), key_number + 1, 0);
        items = items.first(count);
        if (!has_words)
            return compare_from(items, key_number);

        sort_by_words(items, spare_);
        for (size_t start = 0, end = 0; start < count; start = end) {
            const uint64 word = items[start].word;
            while (end < count && items[end].word == word)
                end++;
            const bool is_last = is_last_word(key.words, word, word_number);
            sort(items.subspan(start, end - start), key_number + is_last,
                 is_last ? 0 : word_number + 1);
        }
    }

private:
    struct Key {
        int place;
        Words words;
        const Comparison *comparison = nullptr; // by this key and the rest, once it is needed
    };

    static void prefetch(const SortItem &item)
    {
        __builtin_prefetch(item.copy);
        __builtin_prefetch(item.copy + 64);
    }

    void break_ties(Items items)
    {
        if (!tie_breaker_)
            return;
        for (SortItem &item : items)
            item.word = tie_breaker_(item);
        sort_by_words(items, spare_);
    }

    // The key is null in none of the items.
    void compare_from(Items items, int key_number)
    {
        Key &key = keys_[key_number];
        if (!key.comparison) {
            Places rest;
            for (int i = key_number; i < keys_.length(); i++)
                rest.push_back(keys_[i].place);
            key.comparison = make<Comparison>(type_, RowOrder(type_, rest), tie_breaker_);
        }
        for (SortItem &item : items)
            item.word = type_.copy_at(item.copy).values[key.place];
        sort_by_comparison(items.data(), items.size(), key.comparison);
    }

    const RowType &type_;
    TieBreaker tie_breaker_;
    Vector<Key> keys_;
    SortItem *spare_;
};

} // namespace

void sort_by_keys(std::span<SortItem> items, const RowType &type, const Places &keys,
                  TieBreaker tie_breaker)
{
    KeySorter(type, keys, tie_breaker, items.size()).sort(items, 0, 0);
}

} // namespace dt
