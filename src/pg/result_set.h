// Rows of values, for set-returning functions and for writing tables without SQL.
#pragma once

#include "pg/spi.h"

namespace dt {

// The types of the values must be those of the descriptor.
inline HeapTuple form_row(TupleDesc desc, std::initializer_list<Argument> row)
{
    Vector<Datum> values;
    Vector<bool> nulls;
    bool matches = static_cast<int>(row.size()) == desc->natts;
    for (const Argument &column : row) {
        matches = matches && TupleDescAttr(desc, values.length())->atttypid == column.type;
        values.push_back(column.value);
        nulls.push_back(column.is_null);
    }
    if (!matches)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the library of extension \"dynamic_table\" does not match its SQL objects"),
                errhint("Run ALTER EXTENSION dynamic_table UPDATE."));
    return heap_form_tuple(desc, values.data(), nulls.data());
}

// What a set-returning function returns.
class ResultSet {
public:
    explicit ResultSet(FunctionCallInfo fcinfo)
        : info_(reinterpret_cast<ReturnSetInfo *>(fcinfo->resultinfo))
    {
        InitMaterializedSRF(fcinfo, 0);
    }

    TupleDesc descriptor() const { return info_->setDesc; }
    void add(HeapTuple row) { tuplestore_puttuple(info_->setResult, row); }
    void add(std::initializer_list<Argument> row) { add(form_row(descriptor(), row)); }

private:
    ReturnSetInfo *info_;
};

inline Argument interval_argument(std::optional<int64> microseconds)
{
    Interval *interval =
        make<Interval>(microseconds.value_or(0) % USECS_PER_DAY,
                       static_cast<int32>(microseconds.value_or(0) / USECS_PER_DAY));
    return {INTERVALOID, IntervalPGetDatum(interval), !microseconds};
}

} // namespace dt
