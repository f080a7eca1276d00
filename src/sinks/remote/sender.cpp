// Turns a delta into batches of remote statements. A removed row and an added one with the same key
// are sent as one update. A DELETE takes every row that matches, duplicates included, so the
// duplicates that should stay are inserted again.
#include "sinks/remote/sender.h"

#include "pg/scope.h"

namespace dt::remote {
namespace {

constexpr size_t max_batch_rows = 500;
constexpr size_t max_batch_bytes = 1 << 22;

Places if_sortable(const RowType &type, const Places &key)
{
    const auto is_sortable = [&](int place) {
        return OidIsValid(lookup_type_cache(type.fields[place].type, TYPECACHE_LT_OPR)->lt_opr);
    };
    return key.all(is_sortable) ? key : Places();
}

bool is_within(const Places &columns, const Places &others)
{
    return columns.all([&](int place) { return others.contains(place); });
}

// Hands on the rows in batches, and splits no run of `unit` rows. The rows with a null in the
// column have batches of their own, since they would keep the remote server from using its index.
void in_batches(const Delta &rows, const RowType &type, size_t unit, int column,
                Callback<void(const Vector<Row> &)> send)
{
    MemoryContext context = make_context("dynamic_table remote batch");
    Vector<Row> batch;
    const auto flush = [&] {
        if (!batch.empty())
            in_context(context, [&] { send(std::exchange(batch, {})); });
        MemoryContextReset(context);
    };
    for (const bool is_null : {false, true}) {
        rows.read([&](Row row, int64) {
            if (row.nulls[column] != is_null)
                return;
            in_context(context, [&] { batch.push_back(type.copy(row)); });
            if (batch.size() % unit == 0 &&
                (batch.size() == max_batch_rows * unit ||
                 MemoryContextMemAllocated(context, false) > max_batch_bytes))
                flush();
        });
        flush();
    }
    MemoryContextDelete(context);
}

} // namespace

Sender::Sender(const RemoteRows &table, const Places &key, const Places &qualifiers)
    : table_(table), type_(table.type()), result_key_(if_sortable(type_, key)),
      qualifiers_(qualifiers), remote_key_(if_sortable(type_, table.find_key()))
{
}

void Sender::send_deletes(const Delta &rows, const Places &key, Consolidator &missing) const
{
    Places columns = key;
    for (int place = 0; key.empty() && place < type_.length(); place++)
        columns.push_back(place);
    in_batches(rows, type_, 1, columns[0], [&](const Vector<Row> &batch) {
        table_.remove(batch, columns, [&](Row row, int64 weight) { missing.add(row, weight); });
    });
}

// Each old row is followed by its new one.
bool Sender::send_updates(const Delta &pairs, const Places &key) const
{
    bool found_all = true;
    if (pairs.size() > 0)
        in_batches(pairs, type_, 2, key[0], [&](const Vector<Row> &batch) {
            Vector<RowUpdate> updates;
            for (size_t i = 0; i < batch.size(); i += 2)
                updates.push_back({batch[i], batch[i + 1]});
            found_all &= table_.update(updates, key);
        });
    return found_all;
}

bool Sender::send_inserts(Consolidator &missing) const
{
    Delta rows(type_.describe(1));
    bool found_all = true;
    missing.finish([&](const WeightedRow &entry) {
        found_all = found_all && entry.weight > 0;
        rows.add(entry.row, entry.weight);
    });
    if (found_all)
        table_.insert(rows);
    rows.release();
    return found_all;
}

bool Sender::send_by(const Places &key, DeltaSource delta)
{
    Consolidator sorted(type_, key);
    delta([&](Row row, int64 weight) { sorted.add(row, weight); });

    Delta deletes(type_.describe(1));
    Delta updates(type_.describe(1));
    Consolidator missing(type_, {});
    const auto add_unpaired = [&](Row row, int64 weight) {
        missing.add(row, weight);
        if (weight < 0)
            deletes.add(row, weight);
    };
    // A unique index lets keys with a null repeat.
    const auto identifies = [&](Row row) {
        return !key.empty() &&
               (key == result_key_ || !key.any([&](int place) { return row.nulls[place]; }));
    };
    std::optional<Row> unpaired;
    int64 unpaired_weight = 0;
    const auto end_group = [&] {
        if (const std::optional<Row> row = std::exchange(unpaired, std::nullopt))
            add_unpaired(*row, unpaired_weight);
    };
    bool is_first = false;
    const auto visit = [&](const WeightedRow &entry) {
        rows_sent_ += std::abs(entry.weight);
        if (std::exchange(is_first, false) && unpaired) {
            unpaired_weight = entry.weight;
        } else if (unpaired && unpaired_weight * entry.weight == -1) {
            updates.add(entry.weight < 0 ? entry.row : *unpaired, -1);
            updates.add(entry.weight < 0 ? *unpaired : entry.row, 1);
            unpaired.reset();
        } else {
            add_unpaired(entry.row, entry.weight);
        }
    };
    const auto begin_group = [&](Row first) {
        is_first = true;
        if (identifies(first))
            unpaired = first;
    };
    for_each_group(sorted, type_, key, begin_group, visit, end_group);

    Places matched = key;
    if (!key.empty() && key == result_key_)
        for (int place : qualifiers_)
            matched.add(place);
    // Deletes go first, so that the updates and inserts violate no unique index.
    send_deletes(deletes, matched, missing);
    const bool has_updated = send_updates(updates, matched);
    deletes.release();
    updates.release();
    if (has_updated)
        return send_inserts(missing);
    missing.finish([](const WeightedRow &) {});
    return false;
}

// When rows swap unique values, such as ranks, updates by the result's key would violate the remote
// index. Such rows must be updated by that index's columns, or be deleted and inserted.
bool Sender::send(DeltaSource delta)
{
    Vector<Places> keys = {result_key_.empty() ? remote_key_ : result_key_};
    if (!remote_key_.empty() && !is_within(keys[0], remote_key_))
        keys.push_back(remote_key_);
    ErrorData *error = nullptr;
    for (const Places &key : keys) {
        bool found_all = false;
        error = try_in_subtransaction([&] { found_all = send_by(key, delta); });
        if (!error)
            return found_all;
        if (error->sqlerrcode != ERRCODE_UNIQUE_VIOLATION)
            ReThrowError(error);
    }
    if (!table_.can_replace_rows())
        ReThrowError(error);
    return send_without_updates(delta);
}

} // namespace dt::remote
