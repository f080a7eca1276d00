#include "refresh/build_record.h"

#include "pg/list.h"
#include "pg/state_table.h"

namespace dt {
namespace {

// Below this many changes, either way is quick, and fixed costs would distort a measurement.
constexpr int64 many_changes = 5000;

// In microseconds for each change and stage, until the table has been measured.
constexpr double assumed_change_cost = 0.6;

} // namespace

BuildRecord load_build_record(Oid relid)
{
    BuildRecord record = {relid};
    read_state_row("builds", relid, InvalidSnapshot,
                   [&](const ResultRow &row, ItemPointerData place) {
                       record = {relid,          static_cast<uint64>(row.bigint(1)),
                                 row.boolean(2), row.boolean(3),
                                 row.real(4),    row.real(5),
                                 row.real(6),    place};
                   });
    return record;
}

void save_build_record(const BuildRecord &record)
{
    write_state_row("builds", record.location, [&](TupleDesc desc) {
        return form_row(desc, {record.relid, static_cast<int64>(record.fingerprint), record.is_kept,
                               record.was_for_cost, record.input_bytes, record.recompute_cost,
                               record.change_cost});
    });
    CommandCounterIncrement();
}

void forget_build_record(Oid relid)
{
    catalog_query("DELETE FROM dynamic_table_state.builds WHERE relid = $1", {relid});
}

double stored_bytes(const Vector<Oid> &relations)
{
    double bytes = 0;
    for (Oid input : relations)
        for (Oid part : each<Oid>(find_all_inheritors(input, AccessShareLock, nullptr))) {
            Relation relation = relation_open(part, AccessShareLock);
            if (RELKIND_HAS_TABLE_AM(relation->rd_rel->relkind))
                bytes += static_cast<double>(table_relation_size(relation, MAIN_FORKNUM));
            relation_close(relation, NoLock);
        }
    return bytes;
}

Text why_recompute(const BuildRecord &record, int64 changes, int stages, const Vector<Oid> &inputs)
{
    if (changes < many_changes)
        return nullptr;
    const double each = record.change_cost > 0 ? record.change_cost : assumed_change_cost * stages;
    const double applying = each * static_cast<double>(changes);
    const double recomputing =
        record.recompute_cost * stored_bytes(inputs) / std::max<double>(record.input_bytes, BLCKSZ);
    if (applying <= recomputing)
        return nullptr;
    return psprintf("applying " INT64_FORMAT
                    " changes would take about %.0f ms, and recomputing %.0f ms",
                    changes, applying / 1000, recomputing / 1000);
}

bool learn_change_cost(BuildRecord &record, int64 changes, int64 microseconds)
{
    const bool was_for_cost = std::exchange(record.was_for_cost, false);
    if (changes < many_changes)
        return was_for_cost;
    record.change_cost = static_cast<double>(microseconds) / static_cast<double>(changes);
    return true;
}

} // namespace dt
