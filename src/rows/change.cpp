#include "rows/change.h"

#include "pg/list.h"

namespace dt {
namespace {

// A refresh has a list for each of its stages at once, but only a few sorters.
constexpr int lists_in_work_mem = 4;

enum SorterColumn { Hash, Weight, Location, FirstField };

Datum pack(const ItemPointerData *location)
{
    int64 packed = 0;
    if (location)
        std::memcpy(&packed, location, sizeof(*location));
    return Int64GetDatum(packed);
}

ItemPointerData unpack(Datum packed)
{
    const int64 bits = DatumGetInt64(packed);
    ItemPointerData location;
    std::memcpy(&location, &bits, sizeof(location));
    return location;
}

// The rows that have one hash. They are all identical, unless two hashes collide.
class Run {
public:
    explicit Run(const RowType &type) : type_(type), context_(make_context("dynamic_table run")) {}

    bool continues_with(Row tagged) const { return !rows_.empty() && tagged.values[Hash] == hash_; }

    void add(Row tagged)
    {
        in_context(context_, [&] {
            hash_ = tagged.values[Hash];
            const Row row = tagged.from(FirstField);
            Entry *entry = std::ranges::find_if(
                rows_, [&](const Entry &known) { return type_.identical(known.row, row); });
            if (entry == rows_.end()) {
                rows_.push_back({type_.copy(row)});
                entry = &rows_.back();
            }
            if (pg_add_s64_overflow(entry->weight, DatumGetInt64(tagged.values[Weight]),
                                    &entry->weight))
                ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                        errmsg("too many identical rows"));
            if (tagged.values[Location])
                entry->locations.push_back(unpack(tagged.values[Location]));
        });
    }

    void flush(Callback<void(const NetRow &)> visit)
    {
        in_context(context_, [&] {
            for (const Entry &entry : rows_)
                if (entry.weight != 0)
                    visit({entry.row, entry.weight, entry.locations});
        });
        rows_ = {};
        MemoryContextReset(context_);
    }

    void release() { MemoryContextDelete(context_); }

private:
    struct Entry {
        Row row;
        int64 weight = 0;
        Vector<ItemPointerData> locations;
    };

    const RowType &type_;
    MemoryContext context_;
    Datum hash_ = 0;
    Vector<Entry> rows_;
};

} // namespace

ChangeList::ChangeList(TupleDesc desc)
    : desc_(desc),
      store_(tuplestore_begin_heap(false, false, std::max(64, work_mem / lists_in_work_mem))),
      buffer_(make_row(desc->natts))
{
}

void ChangeList::add(Row row, int64 weight)
{
    buffer_.values[0] = Int64GetDatum(weight);
    std::copy_n(row.values, desc_->natts - 1, buffer_.values + 1);
    std::copy_n(row.nulls, desc_->natts - 1, buffer_.nulls + 1);
    tuplestore_putvalues(store_, desc_, buffer_.values, buffer_.nulls);
}

void ChangeList::read(ChangeSink sink) const
{
    TupleTableSlot *slot = MakeSingleTupleTableSlot(desc_, &TTSOpsMinimalTuple);
    MemoryContext scratch = make_context("dynamic_table row");
    tuplestore_select_read_pointer(store_, 0);
    tuplestore_rescan(store_);
    while (tuplestore_gettupleslot(store_, true, false, slot)) {
        CHECK_FOR_INTERRUPTS();
        const Row row = row_of(slot);
        in_context(scratch, [&] { sink(row.from(1), DatumGetInt64(row.values[0])); });
        MemoryContextReset(scratch);
    }
    MemoryContextDelete(scratch);
    ExecDropSingleTupleTableSlot(slot);
}

void ChangeList::publish(QueryEnvironment *environment, Text name) const
{
    unregister_ENR(environment, name);
    const EphemeralNamedRelationMetadataData description = {
        pstrdup(name), InvalidOid, desc_, ENR_NAMED_TUPLESTORE, static_cast<double>(size())};
    register_ENR(environment, make<EphemeralNamedRelationData>(description, store_));
}

ChangeSorter::ChangeSorter(const RowType &type, const Places &keys)
    : type_(type), desc_(type.describe(FirstField)),
      slot_(MakeSingleTupleTableSlot(desc_, &TTSOpsVirtual))
{
    Vector<AttrNumber> columns;
    Vector<Oid> operators;
    Vector<Oid> collations;
    for (int place : keys) {
        const Field &field = type.fields[place];
        columns.push_back(FirstField + place + 1);
        operators.push_back(lookup_type_cache(field.type, TYPECACHE_LT_OPR)->lt_opr);
        collations.push_back(field.collation);
    }
    columns.push_back(Hash + 1);
    operators.push_back(Int8LessOperator);
    collations.push_back(InvalidOid);
    sort_ = tuplesort_begin_heap(desc_, columns.length(), columns.data(), operators.data(),
                                 collations.data(), make_array<bool>(columns.size()), work_mem,
                                 nullptr, TUPLESORT_NONE);
}

void ChangeSorter::add(Row row, int64 weight, const ItemPointerData *location)
{
    ExecClearTuple(slot_);
    Row tagged = {slot_->tts_values, slot_->tts_isnull};
    tagged.set(Hash, {UInt64GetDatum(type_.hash(row)), false});
    tagged.set(Weight, {Int64GetDatum(weight), false});
    tagged.set(Location, {pack(location), false});
    std::copy_n(row.values, type_.length(), tagged.values + FirstField);
    std::copy_n(row.nulls, type_.length(), tagged.nulls + FirstField);
    tuplesort_puttupleslot(sort_, ExecStoreVirtualTuple(slot_));
}

void ChangeSorter::finish(Callback<void(const NetRow &)> visit)
{
    TupleTableSlot *sorted = MakeSingleTupleTableSlot(desc_, &TTSOpsMinimalTuple);
    Run run(type_);
    tuplesort_performsort(sort_);
    while (tuplesort_gettupleslot(sort_, true, false, sorted, nullptr)) {
        CHECK_FOR_INTERRUPTS();
        const Row tagged = row_of(sorted);
        if (!run.continues_with(tagged))
            run.flush(visit);
        run.add(tagged);
    }
    run.flush(visit);
    run.release();
    ExecDropSingleTupleTableSlot(sorted);
    ExecDropSingleTupleTableSlot(slot_);
    tuplesort_end(sort_);
}

void for_each_group(ChangeSorter &change, const RowType &type, const Places &keys,
                    Callback<void(Row first)> begin, Callback<void(const NetRow &)> visit,
                    Callback<void()> end)
{
    const RowOrder order(type, keys);
    MemoryContext context = make_context("dynamic_table group");
    std::optional<Row> first;
    change.finish([&](const NetRow &next) {
        if (!first || order.compare(*first, next.row) != 0)
            in_context(context, [&] {
                if (first)
                    end();
                MemoryContextReset(context);
                begin(*(first = type.copy(next.row)));
            });
        visit(next);
    });
    if (first)
        in_context(context, end);
    MemoryContextDelete(context);
}

} // namespace dt
