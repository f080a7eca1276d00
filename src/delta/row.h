// Rows in memory: their copies, their hashes, and whether they are identical.
#pragma once

#include "pg/list.h"
#include "pg/text.h"

namespace dt {

// A view of values and nulls, as in a slot. It owns neither.
struct Row {
    Datum *values = nullptr;
    bool *nulls = nullptr;

    NullableDatum operator[](int place) const { return {values[place], nulls[place]}; }
    void set(int place, NullableDatum value)
    {
        values[place] = value.value;
        nulls[place] = value.isnull;
    }
    Row from(int place) const { return {values + place, nulls + place}; }
};

// Identifies a stored row to the store that holds it, and means nothing elsewhere.
enum class RowId : uint64 { None = 0 };

// Positions of columns in a row, from 0.
using Places = Vector<int>;

Row make_row(int columns);
Row row_of(TupleTableSlot *slot);

// Fills the row with those columns of another.
inline void pick(Row into, Row from, const Places &places)
{
    for (int i = 0; i < places.length(); i++)
        into.set(i, from[places[i]]);
}

// A value's image is its binary representation, detoasted. Values are identical if their images
// are: 1.0 and 1.00 are equal but not identical, and json values can be identical with no equality.
// Only image_hash(), whose values are stored, includes a value's padding bytes.
enum class Padding { Ignored, Included };

struct Field {
    Field(Oid type, int32 typmod, Oid collation);

    NullableDatum copy(NullableDatum value) const;

    // Appends bytes that are the same exactly for identical values, however they are stored.
    void append_image(StringInfo out, NullableDatum value,
                      Padding padding = Padding::Ignored) const;
    bool identical(NullableDatum left, NullableDatum right) const;

    // A collation under which the same values are equal, and which compares quickly.
    Oid grouping_collation() const;

    Oid type;
    int32 typmod;
    Oid collation;
    int16 length = 0;
    bool by_value = false;
    bool has_rows = false;  // it is a row or an array of them, whose fields may be compressed
    bool is_padded = false; // see padding.h

    // Whether the value is a varlena whose image is simply the bytes after its header.
    bool is_plain_varlena() const { return length == -1 && !has_rows && !is_padded; }
};

// Its values are stored in users' indexes, so it must never change. The last argument matters only
// for types that have padding.
int32 image_hash(std::span<const Field> fields, Row row, Padding padding = Padding::Included);

struct RowType {
    Vector<Field> fields;

    int length() const { return fields.length(); }

    // A copy of a row is a single allocation.
    size_t size_of_copy(Row row) const;
    Row copy_to(char *memory, Row row) const;
    Row copy_at(char *memory) const
    {
        return {as<Datum>(memory), as<bool>(memory + sizeof(Datum) * length())};
    }
    Row copy(Row row) const;
    static void free(Row copied) { pfree(copied.values); }
    bool identical(Row left, Row right) const;

    // Identical rows have the same hash. Unlike image_hash(), it is never stored.
    uint64 hash(Row row) const;

    // A tuple descriptor with leading bigint columns before this type's. The names cover both.
    TupleDesc describe(int leading, const Vector<Text> &names = {}) const;
};

// The live columns of a table.
RowType row_type_of(TupleDesc desc);
RowType row_type_of(Oid relid);

} // namespace dt
