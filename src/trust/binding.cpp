#include "trust/binding.h"

#include "catalog/analysis.h"
#include "catalog/graph.h"
#include "catalog/query.h"
#include "catalog/query_error.h"
#include "catalog/stars.h"
#include "pg/relation.h"
#include "pg/tree.h"
#include "trust/trust.h"

namespace dt::trust {
namespace {

Vector<ObjectAddress> objects_named(const Query *query)
{
    Vector<ObjectAddress> objects;
    const auto add = [&](Oid catalog, Oid object) {
        if (object >= FirstNormalObjectId)
            objects.push_back({catalog, object, 0});
    };
    for (Oid relid : named_relations(query))
        add(RelationRelationId, relid);
    for_each_node(as_node(query), [&](Node *node) {
        if (IsA(node, FuncExpr))
            add(ProcedureRelationId, as<FuncExpr>(node)->funcid);
        else if (IsA(node, Aggref))
            add(ProcedureRelationId, as<Aggref>(node)->aggfnoid);
        else if (IsA(node, WindowFunc))
            add(ProcedureRelationId, as<WindowFunc>(node)->winfnoid);
        else if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
            add(OperatorRelationId, as<OpExpr>(node)->opno);
        else if (IsA(node, ScalarArrayOpExpr))
            add(OperatorRelationId, as<ScalarArrayOpExpr>(node)->opno);
    });
    return objects;
}

Oid owner_of(const ObjectAddress &object)
{
    return GetSysCacheOid1(get_object_catcache_oid(object.classId),
                           get_object_attnum_owner(object.classId),
                           ObjectIdGetDatum(object.objectId));
}

// Its outputs are the table's columns, though its SQL may have other names for them.
Query *analyse_last_binding(const Definition &definition)
{
    Query *query = nullptr;
    with_definition(definition, [&] {
        query = analyse_deparsed(definition.owner, definition.last_binding.sql);
    });
    const Vector<TargetEntry *> outputs = query_outputs(query);
    const Vector<FormData_pg_attribute> columns = live_columns(definition.relid);
    for (size_t i = 0; i < columns.size() && columns.size() == outputs.size(); i++)
        outputs[i]->resname = pstrdup(NameStr(columns[i].attname));
    return query;
}

// The last binding says which tables and columns must exist, but for those that "*" can do without.
// If they do, the text is preferred, since the last binding has the casts that the old types
// needed. But if "*" would bring other columns, the last binding is used until the next refresh.
Query *choose_binding(const Definition &definition)
{
    Query *last = nullptr;
    ErrorData *error = catch_query_error([&] { last = analyse_last_binding(definition); });
    if (error && error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN && star_can_narrow(definition))
        return bind_query(definition);
    if (error && (error->sqlerrcode == ERRCODE_UNDEFINED_TABLE ||
                  error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN))
        ReThrowError(error);

    Query *typed = nullptr;
    ErrorData *refusal = catch_query_error([&] { typed = bind_again(definition, last); });
    if (refusal && error)
        ReThrowError(refusal->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE ? refusal : error);
    return typed && (!last || !stars_differ(typed, last)) ? typed : last;
}

} // namespace

Vector<Text> owners_of_named(const Query *query)
{
    Vector<Oid> roles;
    for (const ObjectAddress &object : objects_named(query))
        if (const Oid role = owner_of(object); OidIsValid(role) && !superuser_arg(role))
            roles.add(role);
    return roles.map([](Oid role) { return Text{GetUserNameFromId(role, false)}; });
}

void check_named_owners(const Query *query, Oid owner, const Vector<Text> &trusted)
{
    const Vector<Oid> roles =
        Vector{owner} + trusted.map([](Text name) { return get_role_oid(name, true); });
    for (const ObjectAddress &object : objects_named(query))
        if (const Oid author = owner_of(object);
            !roles.any([&](Oid role) { return has_privs_of_role(author, role); }))
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("the query would now use %s, whose owner \"%s\" it did not rely on",
                           getObjectDescription(&object, false), GetUserNameFromId(author, false)),
                    errhint("To accept that object, state the query again with ALTER DYNAMIC TABLE "
                            "... AS query."));
}

LastBinding describe_binding(const Query *query)
{
    return {deparse_query(query), owners_of_named(query)};
}

Query *bind_again(const Definition &definition, const Query *before)
{
    Query *query = bind_query(definition);
    if (!before)
        return query;
    const Vector<Oid> relations = named_relations(before);
    const Vector<ColumnUse> columns = columns_used(query);
    const Vector<ColumnUse> old_columns = columns_used(before);
    // Only "*" may take in a new column. Otherwise that has captured a name, or a NATURAL JOIN.
    const auto is_old = [&](const ColumnUse &use) { return old_columns.contains(use); };
    if (!named_relations(query).all([&](Oid relid) { return relations.contains(relid); }) ||
        !old_columns.all([&](const ColumnUse &use) { return columns.contains(use); }) ||
        !(columns.all(is_old) || has_star(definition)))
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("the names in its query now find other tables or columns"));
    check_named_owners(query, definition.owner, owners_of_named(before));
    check_query(definition, query);
    return query;
}

Query *bind_invalid_query(const Definition &definition)
{
    const LastBinding &last = definition.last_binding;
    Query *query = last.sql && *last.sql ? choose_binding(definition) : bind_query(definition);
    if (last.sql)
        check_named_owners(query, definition.owner, last.owners);
    check_query(definition, query);
    return query;
}

Query *load_query(Oid relid)
{
    if (Query *query = lock_stored_query(relid))
        return query;
    Query *query = bind_invalid_query(load_definition(relid));
    if (Text mismatch = column_mismatch(relid, query))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("query of dynamic table \"%s\" no longer fits it, because %s",
                       get_rel_name(relid), mismatch),
                errhint("Refresh the table, or change it with ALTER DYNAMIC TABLE ... AS query."));
    check_no_cycle(relid, query);
    return query;
}

} // namespace dt::trust
