// Reads the changed rows in a batch.
#include "capture/batch_records.h"

#include "pg/list.h"
#include "pg/widening.h"

namespace dt {
namespace {

[[noreturn]] void report_damage()
{
    ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a change log is damaged"),
            errhint("Rebuild its consumers with REFRESH OVERWRITE DYNAMIC TABLE."));
}

struct Bitmap {
    const char *bytes;

    bool operator[](unsigned bit) const { return (bytes[bit / 8] >> bit % 8 & 1) != 0; }
};

class Decoder {
public:
    explicit Decoder(const bytea *bytes) : rest_(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)) {}

    bool done() const { return rest_.empty(); }

    const char *take(size_t length)
    {
        if (length > rest_.size())
            report_damage();
        const char *start = rest_.data();
        rest_.remove_prefix(length);
        return start;
    }

    template <typename T>
    T take()
    {
        T item;
        memcpy(&item, take(sizeof(T)), sizeof(T));
        return item;
    }

    Bitmap take_bitmap(int bits) { return {take(bytes_for(bits))}; }

    // The tag of the reference that comes next, if one does.
    std::optional<ReferenceTag> take_reference_tag(const BatchColumn &column)
    {
        if (column.length >= 0 || done() || !VARATT_IS_EXTERNAL(rest_.data()))
            return std::nullopt;
        return ReferenceTag{static_cast<uint8>(take(VARHDRSZ_EXTERNAL)[1])};
    }

    Datum take_value(const BatchColumn &column)
    {
        if (column.by_value) {
            Datum aligned = 0;
            memcpy(&aligned, take(column.length), column.length);
            return fetch_att(&aligned, true, column.length);
        }
        if (column.length < 0 && !done() && VARATT_IS_1B(rest_.data()))
            return PointerGetDatum(take(VARSIZE_1B(rest_.data())));
        const size_t length = column.length < 0 ? long_varlena_size() : column.length;
        const char *start = take(length);
        return PointerGetDatum(memcpy(palloc(length), start, length));
    }

private:
    size_t long_varlena_size() const
    {
        varattrib_4b header{};
        header.va_4byte.va_header = Decoder(*this).take<uint32>();
        return VARSIZE_4B(&header);
    }

    std::string_view rest_;
};

// Reads a batch's records, and keeps the wanted columns of the current row.
class RecordReader {
public:
    struct Reference {
        ToastReference reference;
        Datum *value; // among values(); 0 if the batch lacks it
    };

    RecordReader(StoredBatch batch, const Layout &wanted, InitialValues initial,
                 std::span<const ColumnMove> moves)
        : decoder_(DatumGetByteaPP(batch.bytes)), first_null_(batch.format > 1 ? FirstNull : Whole),
          storage_(batch.format > 1 ? decoder_.take<Oid>() : InvalidOid),
          values_(make_array<Datum>(wanted.size() + 1)),
          nulls_(make_array<bool>(wanted.size() + 1)), unwanted_(wanted.length())
    {
        for (int count = decoder_.take<uint16>(); count > 0; count--)
            columns_.push_back({decoder_.take<BatchColumn>(), unwanted_});
        for (const ColumnMove &move : moves)
            if (Column *column = find_column(move.from))
                column->stored.number = move.to;
        for (int place = 0; place < wanted.length(); place++) {
            Column *column = find_column(wanted[place].number);
            if (column && canonical_type(column->stored.type) == canonical_type(wanted[place].type))
                column->place = place;
            else if (!column && !initial.empty())
                std::tie(values_[place], nulls_[place]) =
                    std::pair(initial[place].value, initial[place].isnull);
            else
                report_damage();
        }
    }

    bool done() const { return decoder_.done(); }
    Oid storage() const { return storage_; }
    const Datum *values() const { return values_; }
    const bool *nulls() const { return nulls_; }
    const Vector<Reference> &references() const { return references_; } // in wanted columns
    bool is_deleted() const { return bitmap_[Deleted]; }
    bool is_insert() const { return !bitmap_[Deleted] && !bitmap_[Updated]; }
    bool is_whole_update() const { return first_null_ > Whole && bitmap_[Whole]; }

    // Reads the next record's first row. The values that it only refers to are left unset.
    void take_row()
    {
        references_.clear();
        bitmap_ = decoder_.take_bitmap(first_null_ + columns_.length());
        unsigned bit = first_null_;
        for (const auto &[column, place] : columns_) {
            values_[place] = 0;
            nulls_[place] = bitmap_[bit++];
            if (nulls_[place])
                continue;
            const std::optional<ReferenceTag> tag = decoder_.take_reference_tag(column);
            if (tag)
                if (const auto reference = decoder_.take<ToastReference>(); place != unwanted_)
                    references_.push_back({reference, &values_[place]});
            if (tag != ReferenceTag::Alone)
                values_[place] = decoder_.take_value(column);
        }
    }

    // Call it between the halves of a whole update.
    bool changes_wanted_column() const
    {
        const Bitmap bits = Decoder(decoder_).take_bitmap(UpdateBits * columns_.length());
        for (int i = 0; i < columns_.length(); i++)
            if (columns_[i].place != unwanted_ && bits[UpdateBits * i + Changed])
                return true;
        return false;
    }

    // Turns a whole update's old row into its new one.
    void take_new_values()
    {
        const Bitmap bits = decoder_.take_bitmap(UpdateBits * columns_.length());
        unsigned first = 0;
        for (const auto &[column, place] : columns_) {
            if (bits[first + Changed]) {
                nulls_[place] = bits[first + BecameNull];
                values_[place] = nulls_[place] ? 0 : decoder_.take_value(column);
            }
            first += UpdateBits;
        }
    }

private:
    struct Column {
        BatchColumn stored;
        int place; // among the wanted columns
    };

    Column *find_column(AttrNumber number)
    {
        Column *found = std::ranges::find(columns_, number,
                                          [](const Column &one) { return one.stored.number; });
        return found == columns_.end() ? nullptr : found;
    }

    Decoder decoder_;
    int first_null_;
    Oid storage_;
    Datum *values_;
    bool *nulls_;
    int unwanted_; // the place after the last, to which the other columns are read
    Vector<Column> columns_;
    Vector<Reference> references_;
    Bitmap bitmap_{};
};

} // namespace

Oid storage_of(StoredBatch batch)
{
    if (batch.format == 1)
        return InvalidOid;
    auto *bytes = as<bytea>(DatumGetPointer(batch.bytes));
    if (!VARATT_IS_EXTERNAL(bytes) && !VARATT_IS_COMPRESSED(bytes))
        return Decoder(bytes).take<Oid>();
    return in_scratch_context(
        [&] { return Decoder(detoast_attr_slice(bytes, 0, sizeof(Oid))).take<Oid>(); });
}

void decode_batch(StoredBatch batch, const Layout &wanted, InitialValues initial,
                  ChangeFilter filter, ChangeVisitor visit, std::span<const ColumnMove> moves,
                  const ReferenceResolver *resolve)
{
    RecordReader reader(batch, wanted, initial, moves);
    Vector<varlena *> resolved; // freed after each record, since a batch may name any amount
    while (!reader.done()) {
        reader.take_row();
        const bool is_wanted = filter == ChangeFilter::Inserts
                                   ? reader.is_insert()
                                   : !reader.is_whole_update() || reader.changes_wanted_column();
        if (is_wanted) {
            for (const auto &[reference, value] : reader.references()) {
                if (*value)
                    continue;
                if (!resolve)
                    report_damage();
                resolved.push_back((*resolve)(reader.storage(), reference));
                *value = PointerGetDatum(resolved.back());
            }
            visit(reader.values(), reader.nulls(), reader.is_deleted() ? -1 : 1);
        }
        if (reader.is_whole_update()) {
            reader.take_new_values();
            if (is_wanted)
                visit(reader.values(), reader.nulls(), 1);
        }
        std::ranges::for_each(resolved, pfree);
        resolved.clear();
    }
}

void scan_references(StoredBatch batch, const Layout &wanted,
                     Callback<void(Oid storage, const ToastReference &, const varlena *)> visit)
{
    // The batch may lack a column that has since been moved, and that then has no references.
    const Vector<NullableDatum> initial(wanted.size(), {0, true});
    RecordReader reader(batch, wanted, initial, {});
    while (!reader.done()) {
        reader.take_row();
        for (const auto &[reference, value] : reader.references())
            visit(reader.storage(), reference, as<varlena>(DatumGetPointer(*value)));
        if (reader.is_whole_update())
            reader.take_new_values();
    }
}

} // namespace dt
