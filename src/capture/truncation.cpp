#include "capture/truncation.h"

#include "capture/departure.h"
#include "capture/leaf.h"
#include "capture/log.h"
#include "capture/writer.h"
#include "pg/relation.h"

namespace dt {
namespace {

struct Truncation {
    Oid leaf;
    SubTransactionId subtransaction;
    bool logs_rows; // or else a gap
    bool was_written = false;
};

Vector<Truncation> truncations; // those under way, from the oldest; in TopMemoryContext

Truncation *find_logged_truncation(Oid leaf)
{
    Truncation *found = std::ranges::find_if(
        truncations, [&](const Truncation &one) { return one.leaf == leaf && one.logs_rows; });
    return found == truncations.end() ? nullptr : found;
}

// They are logged as halves of updates, which an append-only stream leaves out.
void log_all_rows(Relation table, int weight)
{
    with_latest_snapshot([&](Snapshot snapshot) {
        scan_leaf(RelationGetRelid(table), snapshot,
                  [&](TupleTableSlot *row) { capture_half_of_update(table, row, weight); });
    });
}

void complete_all_but(size_t oldest)
{
    while (truncations.size() > oldest) {
        const Truncation truncation = truncations.back();
        truncations.pop_back();
        if (!truncation.was_written || !relation_exists(truncation.leaf))
            continue;
        Relation table = table_open(truncation.leaf, NoLock);
        log_all_rows(table, 1);
        table_close(table, NoLock);
    }
}

} // namespace

void capture_truncation(Relation table)
{
    const Oid leaf = RelationGetRelid(table);
    if (find_logged_truncation(leaf))
        return;
    const bool logs_rows = has_lossless_consumer(leaf) || is_truncation_worth_logging(leaf);
    if (logs_rows)
        log_all_rows(table, -1);
    else
        log_gap(leaf, Gap::Truncated);
    in_context(TopMemoryContext, [&] {
        truncations.push_back({leaf, GetCurrentSubTransactionId(), logs_rows});
    });
}

bool is_being_truncated(Oid leaf)
{
    return truncations.any([&](const Truncation &one) { return one.leaf == leaf; });
}

bool note_write_if_truncating(Oid leaf)
{
    Truncation *truncation = find_logged_truncation(leaf);
    if (truncation)
        truncation->was_written = true;
    return truncation != nullptr;
}

void completing_truncations(Callback<void()> truncate)
{
    const size_t outer = truncations.size();
    truncate();
    complete_all_but(outer);
}

void complete_truncations()
{
    complete_all_but(0);
}

void forget_truncations(SubTransactionId since)
{
    while (!truncations.empty() && truncations.back().subtransaction >= since)
        truncations.pop_back();
}

} // namespace dt
