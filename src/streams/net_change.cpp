// Changes are sorted by their key and then by a hash of the whole row. That brings together first
// the rows that may cancel out, and then the ones that may be an update.
#include "streams/net_change.h"

#include "pg/list.h"
#include "streams/stream.h"

namespace dt {
namespace {

// A row that is being sorted has its hash and its weight in the place of the metadata.
enum Extra { Hash, Weight, Extras };

struct Row {
    Datum *values;
    bool *nulls;
};

uint64 hash_value(Datum value, const FormData_pg_attribute &column, uint64 seed)
{
    if (column.attbyval) {
        Datum bytes = 0;
        store_att_byval(&bytes, value, column.attlen);
        return hash_bytes_extended(as<unsigned char>(&bytes), column.attlen, seed);
    }
    if (column.attlen > 0)
        return hash_bytes_extended(as<unsigned char>(DatumGetPointer(value)), column.attlen, seed);
    const varlena *plain = PG_DETOAST_DATUM_PACKED(value);
    return hash_bytes_extended(as<unsigned char>(VARDATA_ANY(plain)), VARSIZE_ANY_EXHDR(plain),
                               seed);
}

class NetChange {
public:
    NetChange(TupleDesc row_type, const Vector<int> &key, Tuplestorestate *store)
        : row_type_(row_type), width_(row_type->natts - std::ssize(metadata_columns)), key_(key),
          store_(store), row_(make_row()), other_(make_row())
    {
        sorted_type_ = CreateTemplateTupleDesc(width_ + Extras);
        for (int i = 0; i < width_; i++) {
            TupleDescCopyEntry(sorted_type_, i + 1, row_type, i + 1);
            all_columns_.push_back(i);
        }
        TupleDescInitEntry(sorted_type_, width_ + Hash + 1, "hash", INT8OID, -1, 0);
        TupleDescInitEntry(sorted_type_, width_ + Weight + 1, "weight", INT4OID, -1, 0);
        input_ = MakeSingleTupleTableSlot(sorted_type_, &TTSOpsVirtual);
        begin_sort();
    }

    void add(const Datum *values, const bool *nulls, int weight)
    {
        ExecClearTuple(input_);
        const Row row = {input_->tts_values, input_->tts_isnull};
        std::copy_n(values, width_, row.values);
        std::copy_n(nulls, width_, row.nulls);
        std::fill_n(row.nulls + width_, Extras, false);
        row.values[width_ + Hash] =
            UInt64GetDatum(in_context(scratch_, [&] { return hash(row, all_columns_, 0); }));
        row.values[width_ + Weight] = Int32GetDatum(weight);
        tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(input_));
        MemoryContextReset(scratch_);
    }

    void finish()
    {
        tuplesort_performsort(sort_);
        TupleTableSlot *slot = MakeSingleTupleTableSlot(sorted_type_, &TTSOpsMinimalTuple);
        while (tuplesort_gettupleslot(sort_, true, false, slot, nullptr)) {
            CHECK_FOR_INTERRUPTS();
            slot_getallattrs(slot);
            const Row row = {slot->tts_values, slot->tts_isnull};
            if (!group_.empty() && !in_context(scratch_, [&] { return is_in_group(row); }))
                store_group();
            add_to_group(row);
            MemoryContextReset(scratch_);
        }
        store_group();
        ExecDropSingleTupleTableSlot(slot);
        tuplesort_end(sort_);
    }

private:
    // A distinct row of the current group, whose changes have not cancelled out.
    struct Member {
        HeapTuple tuple;
        Datum hash;
        int64 weight;
    };

    Row make_row() const
    {
        return {make_array<Datum>(row_type_->natts), make_array<bool>(row_type_->natts)};
    }

    const FormData_pg_attribute &column(int index) const
    {
        return *TupleDescAttr(sorted_type_, index);
    }

    Oid less_than(int index) const
    {
        return lookup_type_cache(column(index).atttypid, TYPECACHE_LT_OPR)->lt_opr;
    }

    // A group is the rows of one key, or without a key those of one hash.
    void begin_sort()
    {
        if (!key_.all([&](int index) { return OidIsValid(less_than(index)); }))
            key_.clear();
        const Vector<int> order = key_ + Vector{width_ + Hash};
        Vector<AttrNumber> numbers = order.map([](int index) { return AttrNumber(index + 1); });
        Vector<Oid> operators = order.map([&](int index) { return less_than(index); });
        Vector<Oid> collations = order.map([&](int index) { return column(index).attcollation; });
        sort_ = tuplesort_begin_heap(sorted_type_, order.length(), numbers.data(), operators.data(),
                                     collations.data(), make_array<bool>(order.size()), work_mem,
                                     nullptr, TUPLESORT_NONE);
        for (size_t i = 0; i < std::max<size_t>(key_.size(), 1); i++) {
            SortSupport comparison = make_array<SortSupportData>(1);
            comparison->ssup_cxt = CurrentMemoryContext;
            comparison->ssup_collation = collations[i];
            comparison->ssup_attno = numbers[i];
            PrepareSortSupportFromOrderingOp(operators[i], comparison);
            grouping_.push_back(comparison);
        }
    }

    uint64 hash(const Row &row, const Vector<int> &columns, uint64 seed) const
    {
        for (int index : columns)
            seed = row.nulls[index] ? hash_bytes_uint32_extended(0, ~seed)
                                    : hash_value(row.values[index], column(index), seed);
        return seed;
    }

    const Row &deform(const Member &member, const Row &row) const
    {
        heap_deform_tuple(member.tuple, sorted_type_, row.values, row.nulls);
        return row;
    }

    bool is_in_group(const Row &row) const
    {
        const Row &member = deform(group_[0], other_);
        return grouping_.all([&](SortSupport comparison) {
            const int index = comparison->ssup_attno - 1;
            return ApplySortComparator(row.values[index], row.nulls[index], member.values[index],
                                       member.nulls[index], comparison) == 0;
        });
    }

    bool are_identical(const Row &left, const Row &right) const
    {
        return all_columns_.all([&](int index) {
            if (left.nulls[index] || right.nulls[index])
                return left.nulls[index] == right.nulls[index];
            return datum_image_eq(left.values[index], right.values[index], column(index).attbyval,
                                  column(index).attlen);
        });
    }

    void add_to_group(const Row &row)
    {
        const Datum hash = row.values[width_ + Hash];
        const int weight = DatumGetInt32(row.values[width_ + Weight]);
        for (size_t i = group_.size(); i-- > 0 && group_[i].hash == hash;) {
            Member &member = group_[i];
            if (!are_identical(row, deform(member, other_)))
                continue;
            if ((member.weight += weight) == 0) {
                heap_freetuple(member.tuple);
                member = group_.back();
                group_.pop_back();
            }
            return;
        }
        group_.push_back({heap_form_tuple(sorted_type_, row.values, row.nulls), hash, weight});
    }

    // The number tells apart the rows that have the same key, or without one the same values.
    Datum row_id(const Row &row, uint64 number) const
    {
        const Vector<int> &columns = key_.empty() ? all_columns_ : key_;
        const uint64 halves[] = {hash(row, columns, 2 * number + 1),
                                 hash(row, columns, 2 * number + 2)};
        char digits[2 * sizeof(halves)];
        hex_encode(as<char>(halves), sizeof(halves), digits);
        return PointerGetDatum(cstring_to_text_with_len(digits, sizeof(digits)));
    }

    void store_row(const Member &member, bool is_update, const Member &identity, uint64 number)
    {
        CHECK_FOR_INTERRUPTS();
        in_context(scratch_, [&] {
            deform(member, row_);
            std::fill_n(row_.nulls + width_, std::size(metadata_columns), false);
            row_.values[width_] = CStringGetTextDatum(member.weight < 0 ? "DELETE" : "INSERT");
            row_.values[width_ + 1] = BoolGetDatum(is_update);
            row_.values[width_ + 2] = row_id(deform(identity, other_), number);
            tuplestore_putvalues(store_, row_type_, row_.values, row_.nulls);
        });
        MemoryContextReset(scratch_);
    }

    void store_group()
    {
        std::ranges::sort(group_, {}, &Member::weight);
        const bool is_update =
            !key_.empty() && group_.size() == 2 && group_[0].weight == -1 && group_[1].weight == 1;
        uint64 number = 0;
        for (const Member &member : group_)
            for (int64 left = std::abs(member.weight); left > 0; left--)
                store_row(member, is_update, is_update ? group_[1] : member,
                          is_update ? 0 : number++);
        for (const Member &member : group_)
            heap_freetuple(member.tuple);
        group_.clear();
    }

    TupleDesc row_type_;
    int width_; // without the metadata
    Vector<int> key_;
    Tuplestorestate *store_;
    Row row_;
    Row other_;
    MemoryContext scratch_ = make_context("dynamic_table stream row");

    TupleDesc sorted_type_;
    Vector<int> all_columns_;
    TupleTableSlot *input_;
    Tuplesortstate *sort_;
    Vector<SortSupport> grouping_;
    Vector<Member> group_;
};

} // namespace

void store_net_change(TupleDesc row_type, const Vector<int> &key,
                      Callback<void(ChangeVisitor)> read_changes, Tuplestorestate *store)
{
    in_scratch_context([&] {
        NetChange change(row_type, key, store);
        read_changes([&](const Datum *values, const bool *nulls, int weight) {
            change.add(values, nulls, weight);
        });
        change.finish();
    });
}

} // namespace dt
