// Sorting rows in memory by their keys, in the order of RowOrder(type, keys).
#pragma once

#include "delta/row_order.h"

namespace dt {

struct SortItem {
    uint64 word; // for the sort's own use
    char *copy;  // of a row: see RowType::copy_to()
};

// Gives the number by which a row is sorted among those with equal keys.
using TieBreaker = uint64 (*)(const SortItem &);

// Its working memory, as much again as the items, is left in the current memory context.
void sort_by_keys(std::span<SortItem> items, const RowType &type, const Places &keys,
                  TieBreaker tie_breaker = nullptr);

} // namespace dt
