// Keeps DELETE, column changes, restores and subscriptions from losing frozen rows.
#include "evolution/frozen_rows.h"

#include "catalog/analysis.h"
#include "catalog/grants.h"
#include "catalog/graph.h"
#include "catalog/locks.h"
#include "engine/build_record.h"
#include "engine/statements/statement.h"
#include "evolution/assessments.h"
#include "runtime/locks.h"
#include "sinks/frozen/lineage.h"
#include "sinks/frozen/purge.h"
#include "sinks/frozen/region.h"
#include "sinks/partitioned/partitions.h"
#include "sinks/table_sink.h"

namespace dt {
namespace {

using frozen::Condition;

// Runs body as a refresh would be run, seeing all the table's rows even if it counts as unfilled.
void with_rows_of(Oid relid, Callback<void(Condition frozen_rows)> body)
{
    const bool was_filled = is_filled(relid);
    set_filled(relid, true);
    CommandCounterIncrement();
    PushCopiedSnapshot(GetLatestSnapshot());
    with_definition(load_definition(relid), [&] {
        body(frozen::has_frozen_region(relid) ? frozen::load_marker(relid).frozen_rows() : nullptr);
    });
    PopActiveSnapshot();
    set_filled(relid, was_filled);
}

void check_no_row(Oid relid, Condition harmed, Text action)
{
    engine::run_once(frozen::select_rows(relid, harmed), false, [&](Row) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot %s of dynamic table \"%s\"", action, get_rel_name(relid)),
                errdetail("That would change its frozen rows."),
                errhint("Keep the column as it is, or BACKFILL a new table FROM this one."));
    });
}

void check_no_frozen_row(Oid relid, Text test, Text action)
{
    with_rows_of(relid, [&](Condition frozen_rows) {
        Condition harmed = nullptr;
        with_neutral_settings([&] { harmed = frozen::parse_condition(relid, test); });
        check_no_row(relid, frozen::both(frozen_rows, harmed), action);
    });
}

// What a changed function reads is not known until the next refresh.
bool has_safe_purge_time(Oid relid, bool has_code_changed)
{
    const frozen::Marker marker = frozen::find_marker(relid);
    if (!marker.purge_before || !marker.as_of)
        return true;
    if (has_code_changed && frozen::calls_reading_function(relid))
        return false;
    std::optional<TimestampTz> safe_time;
    with_definition(load_definition(relid), [&] {
        safe_time = frozen::find_purge_time(relid, marker.frozen_rows(), *marker.as_of);
    });
    return safe_time >= marker.purge_before;
}

Condition rows_of_partition(Oid relid, Oid partition)
{
    Relation table = table_open(relid, AccessShareLock);
    Relation leaf = table_open(partition, AccessShareLock);
    List *bounds = map_partition_varattnos(RelationGetPartitionQual(leaf), 1, table, leaf);
    table_close(leaf, NoLock);
    table_close(table, NoLock);
    return as_node(make_ands_explicit(bounds));
}

} // namespace

bool admit_delete(Oid relid)
{
    if (!frozen::has_frozen_region(relid) || !frozen::find_marker(relid).is_armed)
        return false;
    if (!is_owner(relid))
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of dynamic table %s", get_rel_name(relid)),
                errhint("Only its owner may delete its frozen rows."));
    return true;
}

void review_purge_time(Oid relid, bool has_code_changed)
{
    const PipelineNode *node = find_node(relid);
    if (!node || !node->definition.options.frozen_where)
        return;
    bool is_safe = false;
    try_without_waiting([&] { is_safe = has_safe_purge_time(relid, has_code_changed); });
    if (is_safe)
        return;
    try_or_give_way([&] {
        lock_for_change(relid);
        try_without_waiting([&] { is_safe = has_safe_purge_time(relid, has_code_changed); });
        frozen::Marker marker = frozen::find_marker(relid);
        if (!is_safe && std::exchange(marker.purge_before, std::nullopt))
            frozen::save_marker(marker);
    });
}

bool has_frozen_rows(Oid relid)
{
    bool is_found = false;
    if (frozen::has_frozen_region(relid))
        with_rows_of(relid, [&](Condition frozen_rows) {
            is_found = frozen_rows && sinks::has_rows(relid, frozen_rows);
        });
    return is_found;
}

void remove_unfrozen_rows(Oid relid)
{
    with_rows_of(relid, [&](Condition frozen_rows) {
        sinks::open_table(load_definition(relid))
            .replace_rows({}, nullptr, frozen::complement(frozen_rows));
    });
}

void check_frozen_values_can_go(Oid relid, Text column)
{
    check_no_frozen_row(relid, format("num_nonnulls({}) > 0", quote_identifier(column)),
                        format("drop column \"{}\"", column));
}

void check_frozen_values_fit(Oid relid, Text column, Text new_type)
{
    Oid type = InvalidOid;
    int32 typmod = -1;
    Oid collation = InvalidOid;
    get_atttypetypmodcoll(relid, get_attnum(relid, column), &type, &typmod, &collation);
    Text old_type =
        format_type_extended(type, typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
    // A numeric is compared by value, since a cast may add or remove trailing zeros.
    Text form = getBaseType(type) == NUMERICOID ? "numeric" : "text";
    Text name = quote_identifier(column);
    check_no_frozen_row(relid,
                        format("{}::{}::{}::{} IS DISTINCT FROM {}::{}", name, new_type, old_type,
                               form, name, form),
                        format("change the type of column \"{}\"", column));
}

void check_region_survives(Oid relid, const Vector<frozen::Substitute> &casts)
{
    with_rows_of(relid, [&](Condition before) {
        Condition after = frozen::parse_condition(relid, frozen::load_marker(relid).frozen, casts);
        if (equal(before, after))
            return;
        constexpr Text action = "change the type of a FROZEN WHERE column";
        check_no_row(relid, frozen::both(before, frozen::complement(after)), action);
        // If a live row can't be cast, all of them are discarded, and so none enters the region.
        ErrorData *error = try_in_subtransaction(
            [&] { check_no_row(relid, frozen::both(after, frozen::complement(before)), action); });
        if (error && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
            ReThrowError(error);
    });
}

void reload_with_frozen_rows(Oid target, Callback<void()> load)
{
    const Oid relid = partitioned::result_of(target);
    Condition scope = target == relid ? nullptr : rows_of_partition(relid, target);
    const RowType type = row_type_of(relid);
    Consolidator lost(type, {});
    const auto count_frozen_rows = [&](int weight) {
        with_rows_of(relid, [&](Condition frozen_rows) {
            if (frozen_rows)
                engine::run_once(frozen::select_rows(relid, frozen::both(frozen_rows, scope)),
                                 false, [&](Row row) { lost.add(row.from(1), weight); });
        });
    };
    count_frozen_rows(1);
    with_rows_of(relid, [&](Condition) {
        sinks::open_table(load_definition(relid)).replace_rows({}, nullptr, scope);
    });
    load();
    count_frozen_rows(-1);
    lost.finish([&](const WeightedRow &row) {
        if (row.weight > 0)
            ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                    errmsg("dynamic table \"%s\" has frozen rows that the dump lacks",
                           get_rel_name(relid)),
                    errhint("Restore into an empty table, or delete those rows first."));
    });
}

void adopt_frozen_rows(Oid target, TimestampTz as_of, const Delta &rows)
{
    const Oid relid = partitioned::result_of(target);
    const auto load = [&](Condition scope) {
        return sinks::open_table(load_definition(relid))
            .replace_with_rows(
                {}, [&](DeltaVisitor sink) { rows.read(sink); }, scope);
    };
    with_rows_of(relid, [&](Condition own_region) {
        const Definition definition = load_definition(relid);
        frozen::Marker publishers = {relid};
        frozen::extend_frozen_region(publishers, definition, as_of);
        Condition region = publishers.frozen_rows();

        frozen::Marker marker = frozen::load_marker(relid);
        if (!own_region || !sinks::has_rows(relid, own_region)) {
            // The region becomes the publisher's, which may be the smaller.
            marker.frozen = marker.unplanned = nullptr;
            marker.as_of.reset();
            load(region);
        } else {
            Condition scope = target == relid ? nullptr : rows_of_partition(relid, target);
            if (load(frozen::both(frozen::both(own_region, region), scope)).deleted > 0)
                ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("dynamic table \"%s\" has frozen rows that its publisher lacks",
                               get_rel_name(relid)),
                        errhint("Delete its frozen rows, or take it out of the publication."));
            // The first partition to be copied has set the region for all of them.
            if (target != relid)
                return;
            load(frozen::both(region, frozen::complement(own_region)));
        }
        frozen::extend_frozen_region(marker, definition, as_of);
        frozen::save_marker(marker);
        CacheInvalidateRelcacheByRelid(relid);
        forget_build_record(relid);
    });
}

} // namespace dt

SQL_FUNCTION(dt_check_frozen)
{
    using namespace dt;
    const auto *call = CALLED_AS_TRIGGER(fcinfo) ? as<TriggerData>(fcinfo->context) : nullptr;
    if (!call || !call->tg_oldtable)
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function \"check_frozen\" was not called by its own trigger"));
    const Oid relid = RelationGetRelid(call->tg_relation);
    if (!frozen::has_frozen_region(relid))
        return PointerGetDatum(nullptr);

    with_definition(load_definition(relid), [&] {
        const frozen::Marker marker = frozen::load_marker(relid);
        ExprState *is_frozen =
            ExecInitQual(list_of(expression_planner(as<Expr>(marker.frozen_rows()))), nullptr);
        ExprContext *context = CreateStandaloneExprContext();
        context->ecxt_scantuple = MakeSingleTupleTableSlot(
            CreateTupleDescCopyConstr(call->tg_relation->rd_att), &TTSOpsMinimalTuple);
        tuplestore_select_read_pointer(
            call->tg_oldtable, tuplestore_alloc_read_pointer(call->tg_oldtable, EXEC_FLAG_REWIND));
        tuplestore_rescan(call->tg_oldtable);
        while (tuplestore_gettupleslot(call->tg_oldtable, true, false, context->ecxt_scantuple))
            if (!ExecQualAndReset(is_frozen, context))
                ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                        errmsg("cannot delete rows of dynamic table \"%s\" that are not frozen",
                               get_rel_name(relid)),
                        errdetail("Its frozen rows are those where %s.", marker.frozen));
    });
    return PointerGetDatum(nullptr);
}
