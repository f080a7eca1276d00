#include "delta/row_order.h"

namespace dt {

RowOrder::RowOrder(const RowType &type, const Places &places)
{
    for (int place : places) {
        const Field &field = type.fields[place];
        add(place, field.grouping_collation(),
            lookup_type_cache(field.type, TYPECACHE_LT_OPR)->lt_opr, false);
    }
}

void RowOrder::add(int place, Oid collation, Oid op, bool nulls_first)
{
    SortSupport support = make<SortSupportData>();
    support->ssup_cxt = CurrentMemoryContext;
    support->ssup_collation = collation;
    support->ssup_nulls_first = nulls_first;
    PrepareSortSupportFromOrderingOp(op, support);
    keys_.push_back({place, support});
}

int RowOrder::compare(Row left, Row right) const
{
    for (const auto &[place, support] : keys_) {
        // Keys often tie, and the same Datum is the same value.
        if (left.values[place] == right.values[place] && left.nulls[place] == right.nulls[place])
            continue;
        if (const int order = ApplySortComparator(left.values[place], left.nulls[place],
                                                  right.values[place], right.nulls[place], support))
            return order;
    }
    return 0;
}

} // namespace dt
