#include "frozen/marker.h"

#include "catalog/grants.h"
#include "catalog/properties.h"
#include "pg/extension.h"
#include "pg/list.h"
#include "pg/relation.h"
#include "pg/trigger.h"

namespace dt::frozen {
namespace {

Oid marker_function()
{
    return find_public_function("check_frozen");
}

Vector<Text> arguments_of(HeapTuple tuple, TupleDesc desc)
{
    bool is_null = false;
    const bytea *bytes =
        DatumGetByteaPP(heap_getattr(tuple, Anum_pg_trigger_tgargs, desc, &is_null));
    Vector<Text> arguments;
    for (Text next = VARDATA_ANY(bytes);
         arguments.length() < as<FormData_pg_trigger>(GETSTRUCT(tuple))->tgnargs;
         next += std::strlen(next) + 1)
        arguments.push_back(pstrdup(next));
    return arguments;
}

void read_property(Marker &marker, const Setting &property)
{
    const auto [name, value] = property;
    if (same_text(name, "frozen"))
        marker.frozen = value;
    else if (same_text(name, "inactive"))
        marker.inactive = value;
    else if (same_text(name, "unplanned"))
        marker.unplanned = value;
    else if (const TimestampTz time = strtoi64(value, nullptr, 10);
             same_text(name, "as_of") && IS_VALID_TIMESTAMP(time))
        marker.as_of = time;
}

} // namespace

// The relcache's copy of the arguments is out of date: see save_marker().
Marker find_marker(Oid relid)
{
    Marker marker = {relid};
    ScanKeyData keys[2];
    ScanKeyInit(&keys[0], Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(relid));
    ScanKeyInit(&keys[1], Anum_pg_trigger_tgname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum(marker_name));
    const Oid function = marker_function();
    Relation catalog = table_open(TriggerRelationId, AccessShareLock);
    Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
    SysScanDesc scan =
        systable_beginscan(catalog, TriggerRelidNameIndexId, true, snapshot, 2, keys);
    HeapTuple tuple = systable_getnext(scan);
    if (const auto *form = tuple ? as<FormData_pg_trigger>(GETSTRUCT(tuple)) : nullptr;
        form && form->tgfoid == function) {
        marker.trigger = form->oid;
        marker.is_armed = form->tgenabled == TRIGGER_FIRES_ALWAYS;
        for (const Setting &property : pair_up(arguments_of(tuple, RelationGetDescr(catalog))))
            read_property(marker, property);
    }
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
    table_close(catalog, AccessShareLock);
    return marker;
}

Marker load_marker(Oid relid)
{
    const Marker marker = find_marker(relid);
    if (!marker.exists())
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("dynamic table \"%s\" has lost trigger \"%s\", which says what is frozen",
                   get_rel_name(relid), marker_name),
            errhint("ALTER DYNAMIC TABLE ... DETACH keeps its rows, for a new table to BACKFILL "
                    "FROM."));
    return marker;
}

void create_marker(Oid relid)
{
    TriggerTransition *deleted = makeNode(TriggerTransition);
    deleted->name = pstrdup("deleted");
    deleted->isTable = true;
    CreateTrigStmt *statement = makeNode(CreateTrigStmt);
    statement->trigname = pstrdup(marker_name);
    statement->relation = range_var_of(relid);
    statement->timing = TRIGGER_TYPE_AFTER;
    statement->events = TRIGGER_TYPE_DELETE;
    statement->transitionRels = list_of(deleted);
    const Oid function = marker_function();
    with_extension_rights([&] {
        CreateTriggerFiringOn(statement, nullptr, relid, InvalidOid, InvalidOid, InvalidOid,
                              function, InvalidOid, nullptr, false, false, TRIGGER_FIRES_ALWAYS);
    });
    CommandCounterIncrement();
}

// Most refreshes move a region that follows the clock, so that must invalidate no plan.
void save_marker(const Marker &marker)
{
    const Properties properties = {
        {"as_of", marker.as_of ? format("{}", *marker.as_of) : nullptr},
        {"frozen", marker.frozen},
        {"inactive", marker.inactive},
        {"unplanned", marker.unplanned},
    };
    rewrite_trigger(marker.trigger,
                    flatten(properties.filter([](const Setting &each) { return each.value; })));
    if (!marker.is_armed)
        CacheInvalidateRelcacheByRelid(marker.relid);
    CommandCounterIncrement();
}

void drop_marker(Oid relid)
{
    const ObjectAddress trigger = {TriggerRelationId, find_marker(relid).trigger, 0};
    if (OidIsValid(trigger.objectId))
        performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    CommandCounterIncrement();
}

bool has_frozen_region(Oid relid)
{
    const std::optional<Definition> definition = find_definition(relid);
    return definition && definition->options.frozen_where && load_marker(relid).frozen;
}

} // namespace dt::frozen

SQL_FUNCTION(dt_frozen_as_of)
{
    const Oid relid = PG_GETARG_OID(0);
    if (!dt::may_monitor(relid))
        PG_RETURN_NULL();
    const dt::frozen::Marker marker = dt::frozen::find_marker(relid);
    if (!marker.frozen || !marker.as_of)
        PG_RETURN_NULL();
    PG_RETURN_TIMESTAMPTZ(*marker.as_of);
}
