// Reading and writing the extension's own tables through SQL.
#pragma once

#include "pg/text.h"

namespace dt {

// A value for $n. A null Text is SQL's NULL.
struct Argument {
    Oid type;
    Datum value;
    bool is_null = false;

    Argument(Oid type, Datum value, bool is_null = false)
        : type(type), value(value), is_null(is_null)
    {
    }
    Argument(bool flag) : Argument(BOOLOID, BoolGetDatum(flag)) {}
    Argument(int32 number) : Argument(INT4OID, Int32GetDatum(number)) {}
    Argument(int64 number) : Argument(INT8OID, Int64GetDatum(number)) {}
    Argument(double number) : Argument(FLOAT8OID, Float8GetDatum(number)) {}
    Argument(Oid oid) : Argument(OIDOID, ObjectIdGetDatum(oid)) {}
    Argument(Text text) : Argument(TEXTOID, text ? CStringGetTextDatum(text) : 0, !text) {}

    // TimestampTz is int64 to the compiler.
    static Argument timestamp(std::optional<TimestampTz> time)
    {
        return {TIMESTAMPTZOID, TimestampTzGetDatum(time.value_or(0)), !time};
    }
};

// One row of a result. Columns count from 0, and NULL reads as zero, false or a null Text.
struct ResultRow {
    Vector<NullableDatum> columns;

    bool is_null(int column) const { return columns[column].isnull; }
    Datum datum(int column) const { return columns[column].value; }
    bool boolean(int column) const { return DatumGetBool(datum(column)); }
    int32 integer(int column) const { return DatumGetInt32(datum(column)); }
    int64 bigint(int column) const { return DatumGetInt64(datum(column)); }
    double real(int column) const { return DatumGetFloat8(datum(column)); }
    Oid oid(int column) const { return DatumGetObjectId(datum(column)); }
    Text text(int column) const
    {
        return is_null(column) ? nullptr : OidOutputFunctionCall(F_TEXTOUT, datum(column));
    }
    std::optional<double> optional_real(int column) const
    {
        return is_null(column) ? std::nullopt : std::optional(real(column));
    }
    std::optional<TimestampTz> timestamp(int column) const
    {
        return is_null(column) ? std::nullopt : std::optional(DatumGetTimestampTz(datum(column)));
    }
};

// Runs one statement with the extension's rights, and returns its rows. At any isolation level it
// sees what is committed now, as a look at a system catalog does, unless a snapshot is given.
// The statement must be a literal: its plan is kept under its address.
Vector<ResultRow> catalog_query(Text sql, std::initializer_list<Argument> arguments = {},
                                Snapshot snapshot = InvalidSnapshot);

// The same as the current role, under the active snapshot and neutral settings.
Vector<ResultRow> user_query(Text sql, std::initializer_list<Argument> arguments = {});

// Runs generated utility statements as the current role.
void run_utility(Text sql);

} // namespace dt
