#include "delta/row.h"

#include "delta/padding.h"

namespace dt {
namespace {

// Images are short-lived and many, so they share two buffers.
StringInfo empty_buffer(int which)
{
    constexpr int max_retained_bytes = 1 << 16;
    static StringInfoData buffers[2];
    StringInfo buffer = &buffers[which];
    if (buffer->maxlen > max_retained_bytes)
        pfree(std::exchange(buffer->data, nullptr));
    if (!buffer->data)
        in_context(TopMemoryContext, [&] { initStringInfo(buffer); });
    buffer->len = 0;
    return buffer;
}

void append_bytes(StringInfo out, const void *bytes, size_t count)
{
    if (out->len + count >= static_cast<size_t>(out->maxlen))
        enlargeStringInfo(out, static_cast<int>(count));
    std::memcpy(out->data + out->len, bytes, count);
    out->len += static_cast<int>(count);
}

void append_record(StringInfo out, Datum value, Padding padding)
{
    HeapTupleHeader header = DatumGetHeapTupleHeader(value);
    HeapTupleData tuple = {HeapTupleHeaderGetDatumLength(header), {}, InvalidOid, header};
    TupleDesc desc =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
    const Row fields = make_row(desc->natts);
    heap_deform_tuple(&tuple, desc, fields.values, fields.nulls);
    // Trailing nulls are left out, so that a value keeps its image when its type gains a field.
    int count = desc->natts;
    while (count > 0 && (fields.nulls[count - 1] || TupleDescAttr(desc, count - 1)->attisdropped))
        count--;
    for (int i = 0; i < count; i++)
        if (const Form_pg_attribute field = TupleDescAttr(desc, i); !field->attisdropped)
            Field(field->atttypid, -1, InvalidOid).append_image(out, fields[i], padding);
    append_bytes(out, ")", 1);
    ReleaseTupleDesc(desc);
}

void append_elements(StringInfo out, Datum value, Padding padding)
{
    ArrayType *array = DatumGetArrayTypeP(value);
    append_bytes(out, &array->ndim, sizeof(int));
    append_bytes(out, ARR_DIMS(array), 2 * sizeof(int) * ARR_NDIM(array));
    const Field element(ARR_ELEMTYPE(array), -1, InvalidOid);
    ArrayIterator iterator = array_create_iterator(array, 0, nullptr);
    for (NullableDatum item = {}; array_iterate(iterator, &item.value, &item.isnull);)
        element.append_image(out, item, padding);
}

void append_parts(StringInfo out, Oid type, Datum value, Padding padding)
{
    if (type_is_rowtype(type))
        return append_record(out, value, padding);
    if (OidIsValid(get_base_element_type(type)))
        return append_elements(out, value, padding);
    const std::string_view bytes = significant_bytes(type, value);
    const uint32 size = bytes.size();
    append_bytes(out, &size, sizeof(size));
    append_bytes(out, bytes.data(), size);
}

bool is_plain(varlena *value)
{
    return !VARATT_IS_EXTERNAL(value) && !VARATT_IS_COMPRESSED(value);
}

bool same_bytes(varlena *left, varlena *right)
{
    if (!is_plain(left) || !is_plain(right))
        return datum_image_eq(PointerGetDatum(left), PointerGetDatum(right), false, -1);
    return std::string_view(VARDATA_ANY(left), VARSIZE_ANY_EXHDR(left)) ==
           std::string_view(VARDATA_ANY(right), VARSIZE_ANY_EXHDR(right));
}

size_t header_size(int columns)
{
    return MAXALIGN((sizeof(Datum) + sizeof(bool)) * columns);
}

// The size of the data that a by-reference value points to, once flattened. Otherwise 0.
inline size_t flat_size(const Field &field, NullableDatum value)
{
    if (value.isnull || field.by_value)
        return 0;
    if (field.length != -1)
        return field.length > 0 ? field.length : datumGetSize(value.value, false, field.length);
    void *pointer = DatumGetPointer(value.value);
    return VARATT_IS_EXTERNAL_EXPANDED(pointer) ? EOH_get_flat_size(DatumGetEOHP(value.value))
                                                : VARSIZE_ANY(pointer);
}

// The bits of a Datum beyond a narrower type's are not defined.
Datum stored_bits(const Field &field, Datum value)
{
    Datum stored = 0;
    store_att_byval(&stored, value, field.length);
    return stored;
}

// Mixes the bits of a hash. It takes two rounds for each input bit to affect all output bits.
uint64 mix(uint64 word)
{
    word *= 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

// Most values are a few bytes long, and for those PostgreSQL's hash functions are slow to start.
uint64 digest_bytes(const char *bytes, size_t size)
{
    constexpr size_t max_short_bytes = 16;
    if (size > max_short_bytes)
        return hash_bytes_extended(as<unsigned char>(bytes), static_cast<int>(size), 0);
    const auto load = [&]<typename Word>(Word word, size_t place) -> uint64 {
        std::memcpy(&word, bytes + place, sizeof(word));
        return word;
    };
    // The first word and the last may overlap.
    if (size >= 8)
        return mix(mix(load(uint64{}, 0)) + size) ^ load(uint64{}, size - 8);
    if (size >= 4)
        return (load(uint32{}, 0) << 32 | load(uint32{}, size - 4)) + mix(size);
    return size == 0 ? 0
                     : size << 24 | load(uint8{}, 0) << 16 | load(uint8{}, size / 2) << 8 |
                           load(uint8{}, size - 1);
}

// A 64-bit digest that is the same for identical values. Most types need no image to compute it.
uint64 digest(const Field &field, NullableDatum value)
{
    if (value.isnull)
        return PG_UINT64_MAX / 3;
    if (field.by_value)
        return stored_bits(field, value.value);
    if (field.is_plain_varlena()) {
        auto *stored = as<varlena>(DatumGetPointer(value.value));
        varlena *plain = is_plain(stored) ? stored : pg_detoast_datum_packed(stored);
        const uint64 hash = digest_bytes(VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain));
        if (plain != stored)
            pfree(plain);
        return hash;
    }
    if (field.length > 0 && !field.is_padded)
        return digest_bytes(DatumGetPointer(value.value), field.length);
    StringInfo image = empty_buffer(0);
    field.append_image(image, value);
    return hash_bytes_extended(as<unsigned char>(image->data), image->len, 0);
}

} // namespace

Row make_row(int columns)
{
    auto *values = static_cast<Datum *>(palloc0((sizeof(Datum) + sizeof(bool)) * columns));
    return {values, reinterpret_cast<bool *>(values + columns)};
}

Row row_of(TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    return {slot->tts_values, slot->tts_isnull};
}

Field::Field(Oid type, int32 typmod, Oid collation)
    : type(type), typmod(typmod), collation(collation)
{
    get_typlenbyval(type, &length, &by_value);
    is_padded = !by_value && has_padding(type);
    if (length == -1) {
        const Oid element = get_base_element_type(type);
        has_rows = type_is_rowtype(OidIsValid(element) ? element : type);
    }
}

Oid Field::grouping_collation() const
{
    const bool is_plain_text = type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
    return is_plain_text && OidIsValid(collation) && get_collation_isdeterministic(collation)
               ? C_COLLATION_OID
               : collation;
}

NullableDatum Field::copy(NullableDatum value) const
{
    if (!value.isnull && !by_value)
        value.value = datumCopy(value.value, false, length);
    return value;
}

void Field::append_image(StringInfo out, NullableDatum value, Padding padding) const
{
    append_bytes(out, &value.isnull, 1);
    if (value.isnull)
        return;
    void *pointer = DatumGetPointer(value.value);
    if (by_value) {
        const Datum stored = stored_bits(*this, value.value);
        append_bytes(out, &stored, length);
    } else if (has_rows || (is_padded && padding == Padding::Ignored)) {
        check_stack_depth();
        in_scratch_context([&] { append_parts(out, type, value.value, padding); });
    } else if (length != -1) {
        append_bytes(out, pointer, datumGetSize(value.value, false, length));
    } else {
        varlena *plain = pg_detoast_datum_packed(as<varlena>(pointer));
        const uint32 size = VARSIZE_ANY_EXHDR(plain);
        append_bytes(out, &size, sizeof(size));
        append_bytes(out, VARDATA_ANY(plain), size);
        if (plain != pointer)
            pfree(plain);
    }
}

bool Field::identical(NullableDatum left, NullableDatum right) const
{
    if (left.isnull || right.isnull)
        return left.isnull == right.isnull;
    if (left.value == right.value)
        return true;
    if (by_value)
        return stored_bits(*this, left.value) == stored_bits(*this, right.value);
    if (is_plain_varlena())
        return same_bytes(as<varlena>(DatumGetPointer(left.value)),
                          as<varlena>(DatumGetPointer(right.value)));
    StringInfo first = empty_buffer(0);
    StringInfo second = empty_buffer(1);
    append_image(first, left);
    append_image(second, right);
    return first->len == second->len && std::memcmp(first->data, second->data, first->len) == 0;
}

int32 image_hash(std::span<const Field> fields, Row row, Padding padding)
{
    StringInfo image = empty_buffer(0);
    for (size_t i = 0; i < fields.size(); i++)
        fields[i].append_image(image, row[i], padding);
    return static_cast<int32>(hash_bytes(as<unsigned char>(image->data), image->len));
}

size_t RowType::size_of_copy(Row row) const
{
    size_t total = header_size(length());
    for (int i = 0; i < length(); i++)
        total += MAXALIGN(flat_size(fields[i], row[i]));
    return total;
}

Row RowType::copy_to(char *memory, Row row) const
{
    Row copied = copy_at(memory);
    char *next = memory + header_size(length());
    for (int i = 0; i < length(); i++) {
        const size_t size = flat_size(fields[i], row[i]);
        copied.set(i, {size ? PointerGetDatum(next) : row.values[i], row.nulls[i]});
        if (size && fields[i].length == -1 &&
            VARATT_IS_EXTERNAL_EXPANDED(DatumGetPointer(row.values[i])))
            EOH_flatten_into(DatumGetEOHP(row.values[i]), next, size);
        else if (size)
            std::memcpy(next, DatumGetPointer(row.values[i]), size);
        next += MAXALIGN(size);
    }
    return copied;
}

Row RowType::copy(Row row) const
{
    return copy_to(as<char>(palloc_extended(size_of_copy(row), MCXT_ALLOC_HUGE)), row);
}

bool RowType::identical(Row left, Row right) const
{
    for (int i = 0; i < length(); i++)
        if (!fields[i].identical(left[i], right[i]))
            return false;
    return true;
}

uint64 RowType::hash(Row row) const
{
    uint64 hash = 0;
    for (int i = 0; i < length(); i++)
        hash = mix(hash ^ digest(fields[i], row[i]));
    return mix(hash);
}

TupleDesc RowType::describe(int leading, const Vector<Text> &names) const
{
    TupleDesc desc = CreateTemplateTupleDesc(leading + length());
    for (int i = 0; i < desc->natts; i++) {
        const Field field = i < leading ? Field(INT8OID, -1, InvalidOid) : fields[i - leading];
        TupleDescInitEntry(desc, i + 1, names.empty() ? nullptr : names[i], field.type,
                           field.typmod, 0);
        if (OidIsValid(field.collation))
            TupleDescInitEntryCollation(desc, i + 1, field.collation);
    }
    return desc;
}

RowType row_type_of(Oid relid)
{
    Relation table = table_open(relid, AccessShareLock);
    RowType type = row_type_of(table->rd_att);
    table_close(table, NoLock);
    return type;
}

RowType row_type_of(TupleDesc desc)
{
    RowType type;
    for (int i = 0; i < desc->natts; i++)
        if (const Form_pg_attribute column = TupleDescAttr(desc, i); !column->attisdropped)
            type.fields.push_back({column->atttypid, column->atttypmod, column->attcollation});
    return type;
}

} // namespace dt
