// Comparing rows by some of their columns.
#pragma once

#include "delta/row.h"

namespace dt {

class RowOrder {
public:
    RowOrder() = default;

    // An arbitrary order in which rows tie only if GROUP BY takes them as equal in these columns.
    RowOrder(const RowType &type, const Places &places);

    void add(int place, Oid collation, Oid op, bool nulls_first);
    int compare(Row left, Row right) const;

    // A sort keeps each row's first key at hand, and looks at the rest only on a tie.
    int compare_first_keys(NullableDatum left, NullableDatum right) const
    {
        return ApplySortComparator(left.value, left.isnull, right.value, right.isnull,
                                   keys_[0].second);
    }

private:
    Vector<std::pair<int, SortSupport>> keys_;
};

} // namespace dt
