// Appends changed rows to a batch.
#include "capture/batch_records.h"

#include "pg/list.h"

namespace dt {
namespace {

void deform(const Layout &layout, TupleTableSlot *row)
{
    if (!layout.empty())
        slot_getsomeattrs(row, layout.back().number);
}

// Both rows are deformed. Out-of-line values are the same only if their pointers are.
bool same_value(const BatchColumn &column, const TupleTableSlot *left, const TupleTableSlot *right)
{
    const int index = column.number - 1;
    if (left->tts_isnull[index] || right->tts_isnull[index])
        return left->tts_isnull[index] == right->tts_isnull[index];
    if (column.by_value)
        return left->tts_values[index] == right->tts_values[index];
    const auto bytes_of = [&](const TupleTableSlot *row) {
        const char *value = DatumGetPointer(row->tts_values[index]);
        return std::string_view(value, column.length < 0 ? VARSIZE_ANY(value) : column.length);
    };
    return bytes_of(left) == bytes_of(right);
}

class Encoder {
public:
    Encoder(StringInfo out, size_t max_bytes) : out_(out), max_bytes_(max_bytes) {}

    void put(const void *bytes, size_t length)
    {
        memcpy(reserve(length), bytes, length);
        out_->len += static_cast<int>(length);
    }

    // Starts the bitmap that set_bit() writes to.
    void put_bitmap(int bits)
    {
        // Nearly always a constant size, which needs no call.
        const size_t length = bytes_for(bits);
        if (length <= sizeof(uint64))
            memset(reserve(sizeof(uint64)), 0, sizeof(uint64));
        else
            memset(reserve(length), 0, length);
        bitmap_ = out_->len;
        out_->len += static_cast<int>(length);
    }

    void set_bit(unsigned bit) { out_->data[bitmap_ + bit / 8] |= static_cast<char>(1 << bit % 8); }

    void put_reference(ReferenceTag tag, Datum value)
    {
        varattrib_1b_e header;
        SET_VARTAG_EXTERNAL(&header, static_cast<uint8>(tag));
        ToastReference reference = {.logged_at = GetXLogInsertRecPtr()};
        memcpy(&reference.pointer, VARDATA_EXTERNAL(DatumGetPointer(value)),
               sizeof(reference.pointer));
        put(&header, VARHDRSZ_EXTERNAL);
        put(&reference, sizeof(reference));
    }

    bool put_value(const BatchColumn &column, Datum value)
    {
        if (column.length < 0)
            return put_varlena(as<varlena>(DatumGetPointer(value)));
        if (column.by_value) {
            Datum aligned = 0;
            store_att_byval(&aligned, value, column.length);
            memcpy(reserve(sizeof(aligned)), &aligned, sizeof(aligned));
            out_->len += column.length;
        } else {
            put(DatumGetPointer(value), column.length);
        }
        return true;
    }

    // Follows the row's bitmap. A reference replaces the value if is_enough(column) says so.
    template <typename Predicate>
    bool put_row(const Layout &layout, const TupleTableSlot *row, bool is_old, Predicate is_enough)
    {
        unsigned bit = FirstNull;
        for (const BatchColumn &column : layout) {
            const unsigned null_bit = bit++;
            const Datum value = row->tts_values[column.number - 1];
            if (row->tts_isnull[column.number - 1]) {
                set_bit(null_bit);
                continue;
            }
            if (is_old && column.length < 0 && VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value))) {
                const bool is_alone = is_enough(column);
                put_reference(is_alone ? ReferenceTag::Alone : ReferenceTag::BeforeValue, value);
                if (is_alone)
                    continue;
            }
            if (!put_value(column, value))
                return false;
        }
        return true;
    }

private:
    char *reserve(size_t length)
    {
        if (unlikely(out_->len + length >= static_cast<size_t>(out_->maxlen)))
            enlargeStringInfo(out_, static_cast<int>(length));
        return out_->data + out_->len;
    }

    // A compressed value stays compressed.
    bool put_varlena(varlena *stored)
    {
        varlena *value = VARATT_IS_EXTERNAL(stored) ? detoast_external_attr(stored) : stored;
        const size_t length = VARSIZE_ANY(value);
        const bool fits = out_->len + length <= max_bytes_;
        if (fits)
            put(value, length);
        if (value != stored)
            pfree(value);
        return fits;
    }

    StringInfo out_;
    size_t max_bytes_;
    int bitmap_ = 0;
};

} // namespace

Layout make_layout(Relation table, const Vector<AttrNumber> &columns)
{
    Layout layout;
    for (AttrNumber number : columns) {
        const auto *column = number > 0 ? TupleDescAttr(table->rd_att, number - 1) : nullptr;
        if (column && !column->attisdropped)
            layout.push_back({column->atttypid, number, column->attlen, column->attbyval});
    }
    return layout;
}

void encode_header(StringInfo out, const Layout &layout, Oid storage)
{
    Encoder encoder(out, max_batch_row_bytes);
    const uint32 varlena_header = 0;
    const auto count = static_cast<uint16>(layout.size());
    encoder.put(&varlena_header, VARHDRSZ);
    encoder.put(&storage, sizeof(storage));
    encoder.put(&count, sizeof(count));
    for (const BatchColumn &column : layout)
        encoder.put(&column, sizeof(column));
}

// Every written row passes through one of these three, so all that they call is inlined.
[[gnu::flatten]] bool encode_row(StringInfo out, const Layout &layout, TupleTableSlot *row,
                                 int weight, bool is_update, size_t max_bytes)
{
    deform(layout, row);
    Encoder encoder(out, max_bytes);
    encoder.put_bitmap(FirstNull + layout.length());
    if (weight < 0)
        encoder.set_bit(Deleted);
    if (is_update)
        encoder.set_bit(Updated);
    return encoder.put_row(layout, row, weight < 0, [](const BatchColumn &) { return false; });
}

[[gnu::flatten]] bool encode_update(StringInfo out, const Layout &layout, TupleTableSlot *old_row,
                                    TupleTableSlot *new_row, Callback<Unchanged()> unchanged,
                                    size_t max_bytes)
{
    deform(layout, old_row);
    deform(layout, new_row);
    Encoder encoder(out, max_bytes);
    encoder.put_bitmap(FirstNull + layout.length());
    for (Bit bit : {Deleted, Updated, Whole})
        encoder.set_bit(bit);
    if (!encoder.put_row(layout, old_row, true, [&](const BatchColumn &column) {
            return same_value(column, old_row, new_row) && unchanged() == Unchanged::ByReference;
        }))
        return false;

    encoder.put_bitmap(UpdateBits * layout.length());
    unsigned first = 0;
    for (const BatchColumn &column : layout) {
        if (!same_value(column, old_row, new_row)) {
            encoder.set_bit(first + Changed);
            if (new_row->tts_isnull[column.number - 1])
                encoder.set_bit(first + BecameNull);
            else if (!encoder.put_value(column, new_row->tts_values[column.number - 1]))
                return false;
        }
        first += UpdateBits;
    }
    return true;
}

[[gnu::flatten]] bool same_values(const Layout &layout, TupleTableSlot *left, TupleTableSlot *right)
{
    deform(layout, left);
    deform(layout, right);
    return layout.all([&](const BatchColumn &column) { return same_value(column, left, right); });
}

} // namespace dt
