#include "capture/trigger.h"

#include "capture/log.h"
#include "pg/extension.h"
#include "pg/list.h"
#include "pg/relation.h"
#include "pg/spi.h"
#include "pg/trigger.h"

namespace dt {
namespace {

Oid capture_function()
{
    return find_function(state_schema, "capture");
}

// It goes silently with its function, and so doesn't stand in the way of DROP EXTENSION.
Oid create_trigger(Oid leaf, bool for_rows)
{
    CreateTrigStmt *statement = makeNode(CreateTrigStmt);
    // Triggers fire in the order of their names, and this one must see the rows that others leave.
    statement->trigname = pstrdup(for_rows ? "dynamic_table_capture" : "~dynamic_table_truncate");
    statement->relation = range_var_of(leaf);
    statement->row = for_rows;
    statement->timing = for_rows ? TRIGGER_TYPE_AFTER : TRIGGER_TYPE_BEFORE;
    statement->events = for_rows ? TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE
                                 : TRIGGER_TYPE_TRUNCATE;
    const ObjectAddress function = {ProcedureRelationId, capture_function(), 0};
    const ObjectAddress trigger = CreateTriggerFiringOn(
        statement, nullptr, leaf, InvalidOid, InvalidOid, InvalidOid, function.objectId, InvalidOid,
        nullptr, true, false, TRIGGER_FIRES_ALWAYS);
    CommandCounterIncrement();
    deleteDependencyRecordsForClass(TriggerRelationId, trigger.objectId, ProcedureRelationId,
                                    DEPENDENCY_NORMAL);
    recordDependencyOn(&trigger, &function, DEPENDENCY_AUTO);
    return trigger.objectId;
}

// Enables the trigger and sets its arguments. Replacing it would lock out the table's readers.
void arm_trigger(Oid leaf, Oid trigger, const Vector<AttrNumber> &columns)
{
    auto as_text = [](int64 number) { return format("{}", number); };
    rewrite_trigger(trigger, Vector{as_text(GetCurrentTimestamp())} + columns.map(as_text));
    CacheInvalidateRelcacheByRelid(leaf);
    CommandCounterIncrement();
}

void read_arguments(const Trigger &trigger, Capture &capture)
{
    if (trigger.tgnargs > 0)
        capture.changed_at = strtoi64(trigger.tgargs[0], nullptr, 10);
    for (int i = 1; i < trigger.tgnargs; i++)
        capture.columns.push_back(pg_strtoint16(trigger.tgargs[i]));
}

} // namespace

Capture find_capture(Relation table)
{
    Capture capture;
    if (!table->trigdesc)
        return capture;
    const Oid function = capture_function(); // this can rebuild the relcache entry
    int firing = 0;
    for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++) {
        const Trigger &trigger = table->trigdesc->triggers[i];
        if (trigger.tgfoid != function || !trigger.tgisinternal)
            continue;
        firing += trigger.tgenabled == TRIGGER_FIRES_ALWAYS;
        if (TRIGGER_FOR_ROW(trigger.tgtype)) {
            capture.row_trigger = trigger.tgoid;
            read_arguments(trigger, capture);
        } else {
            capture.truncate_trigger = trigger.tgoid;
        }
    }
    capture.intact = firing == 2;
    return capture;
}

Capture find_capture(Oid leaf)
{
    Relation table = relation_open(leaf, NoLock);
    Capture capture = find_capture(table);
    relation_close(table, NoLock);
    return capture;
}

void extend_capture(Oid leaf, const Vector<AttrNumber> &columns)
{
    Capture capture = find_capture(leaf);
    if (!capture.intact)
        log_gap(leaf, Gap::CaptureStarted);
    for (AttrNumber column : columns) {
        if (capture.intact && !capture.columns.contains(column))
            log_gap(leaf, Gap::CaptureStarted, column);
        capture.columns.add(column);
    }
    std::ranges::sort(capture.columns);

    if (!OidIsValid(capture.truncate_trigger))
        create_trigger(leaf, false);
    else if (!capture.intact)
        arm_trigger(leaf, capture.truncate_trigger, {});
    if (!OidIsValid(capture.row_trigger))
        capture.row_trigger = create_trigger(leaf, true);
    arm_trigger(leaf, capture.row_trigger, capture.columns);
}

void capture_new_column(Oid leaf, AttrNumber column)
{
    Capture capture = find_capture(leaf);
    capture.columns.add(column);
    std::ranges::sort(capture.columns);
    if (capture.intact)
        arm_trigger(leaf, capture.row_trigger, capture.columns);
}

void narrow_capture(Oid leaf, const Vector<AttrNumber> &columns)
{
    const Capture capture = find_capture(leaf);
    auto wanted = [&](AttrNumber column) { return columns.contains(column); };
    if (capture.intact)
        arm_trigger(leaf, capture.row_trigger, capture.columns.filter(wanted));
}

void remove_capture(Oid leaf)
{
    const Capture capture = find_capture(leaf);
    for (Oid trigger : {capture.row_trigger, capture.truncate_trigger}) {
        const ObjectAddress address = {TriggerRelationId, trigger, 0};
        if (OidIsValid(trigger))
            performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    }
}

Vector<Oid> captured_leaves()
{
    return catalog_query(
               "SELECT DISTINCT t.tgrelid FROM pg_depend d JOIN pg_trigger t ON t.oid = d.objid "
               "WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = $1 "
               "  AND d.classid = 'pg_trigger'::regclass AND t.tgisinternal ORDER BY 1",
               {capture_function()})
        .map([](const ResultRow &row) { return row.oid(0); });
}

void note_altered_trigger(Oid trigger)
{
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger);
    table_close(catalog, AccessShareLock);
    const auto *form = tuple ? as<FormData_pg_trigger>(GETSTRUCT(tuple)) : nullptr;
    if (form && form->tgisinternal && form->tgfoid == capture_function())
        log_gap(form->tgrelid, Gap::CaptureAltered);
}

} // namespace dt
