#include "catalog/guard.h"

#include "pg/extension.h"
#include "pg/list.h"
#include "pg/relation.h"

namespace dt {
namespace {

// A copy of the table's trigger of the guard's name, or null.
Trigger *copy_guard(Oid relid)
{
    Relation table = relation_open(relid, AccessShareLock);
    TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);
    relation_close(table, NoLock);
    for (int i = 0; triggers && i < triggers->numtriggers; i++)
        if (same_text(triggers->triggers[i].tgname, guard_name))
            return &triggers->triggers[i];
    return nullptr;
}

Oid create_guard(Oid relid)
{
    CreateTrigStmt *statement = makeNode(CreateTrigStmt);
    statement->trigname = pstrdup(guard_name);
    statement->relation = range_var_of(relid);
    statement->timing = TRIGGER_TYPE_BEFORE;
    statement->events =
        TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE | TRIGGER_TYPE_TRUNCATE;
    const Oid function = guard_function();
    Oid guard = InvalidOid;
    with_extension_rights([&] {
        guard =
            CreateTriggerFiringOn(statement, nullptr, relid, InvalidOid, InvalidOid, InvalidOid,
                                  function, InvalidOid, nullptr, false, false, TRIGGER_FIRES_ALWAYS)
                .objectId;
    });
    CommandCounterIncrement();
    return guard;
}

// CREATE OR REPLACE TRIGGER would wait for a running refresh.
void set_arguments(Oid guard, const Vector<Text> &arguments)
{
    if (arguments.size() > PG_INT16_MAX)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("dynamic table has too many tags, settings and grants"));
    StringBuilder bytes;
    for (Text argument : arguments)
        bytes << argument << '\0';

    Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
    HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, guard);
    if (!tuple)
        elog(ERROR, "could not find trigger %u", guard);
    int columns[] = {Anum_pg_trigger_tgnargs, Anum_pg_trigger_tgargs};
    Datum values[] = {Int16GetDatum(static_cast<int16>(arguments.size())),
                      PointerGetDatum(cstring_to_text_with_len(bytes.text(), bytes.info()->len))};
    bool nulls[] = {false, false};
    tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 2, columns, values, nulls);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
}

} // namespace

Oid guard_function()
{
    return find_public_function("guard");
}

Oid find_guard(Oid relid)
{
    const Trigger *guard = copy_guard(relid);
    return guard && guard->tgfoid == guard_function() ? guard->tgoid : InvalidOid;
}

void write_guard(Oid relid, const Properties &properties, const Vector<Grant> &grants)
{
    Properties arguments = properties;
    for (const auto &[grantee, privilege] : grants)
        if (Text role = grantee == ACL_ID_PUBLIC ? "public" : GetUserNameFromId(grantee, true))
            arguments.push_back({privilege_name(privilege), role});

    const Oid guard = find_guard(relid);
    set_arguments(OidIsValid(guard) ? guard : create_guard(relid), flatten(arguments));
    CacheInvalidateRelcacheByRelid(relid);
    CommandCounterIncrement();
}

GuardContents read_guard(Oid relid)
{
    const Trigger *guard = copy_guard(relid);
    if (!guard)
        elog(ERROR, "relation %u has no guard", relid);
    Vector<Text> arguments;
    arguments.append(std::span(guard->tgargs, guard->tgnargs));

    GuardContents contents{.properties = pair_up(arguments)};
    for (Privilege privilege : {Privilege::Monitor, Privilege::Operate}) {
        auto grants_it = [&](const Setting &property) {
            return same_text(property.name, privilege_name(privilege));
        };
        for (const Setting &grant : contents.properties.extract(grants_it)) {
            const Oid role = get_role_oid(grant.value, true);
            if (OidIsValid(role) || same_text(grant.value, "public"))
                contents.grants.push_back({role, privilege});
        }
    }
    return contents;
}

} // namespace dt

SQL_FUNCTION(dt_guard)
{
    if (!CALLED_AS_TRIGGER(fcinfo))
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function \"guard\" was not called by the trigger manager"));
    Relation table = dt::as<TriggerData>(fcinfo->context)->tg_relation;
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("cannot change dynamic table \"%s\"", RelationGetRelationName(table)),
            errhint("Change its sources, or make it a plain table with ALTER DYNAMIC TABLE ... "
                    "DETACH."));
}
