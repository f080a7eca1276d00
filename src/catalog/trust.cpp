#include "catalog/trust.h"

#include "catalog/graph.h"
#include "pg/tree.h"

namespace dt {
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

} // namespace

Vector<Text> roles_behind(const Query *query)
{
    Vector<Oid> roles;
    for (const ObjectAddress &object : objects_named(query))
        if (const Oid role = owner_of(object); OidIsValid(role) && !superuser_arg(role))
            roles.add(role);
    return roles.map([](Oid role) { return Text{GetUserNameFromId(role, false)}; });
}

void check_no_stranger(const Query *query, Oid owner, const Vector<Text> &trusted)
{
    const Vector<Oid> roles =
        Vector{owner} + trusted.map([](Text name) { return get_role_oid(name, true); });
    for (const ObjectAddress &object : objects_named(query))
        if (const Oid author = owner_of(object);
            !roles.any([&](Oid role) { return has_privs_of_role(author, role); }))
            ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                    errmsg("the query would now use %s, whose owner \"%s\" it did not rely on",
                           getObjectDescription(&object, false), GetUserNameFromId(author, false)),
                    errhint("To accept that, state the query again."));
}

} // namespace dt
