#include "trust/names.h"

#include "pg/syscache.h"

namespace dt::trust {
namespace {

constexpr Text blanks = " \t\r\n\f";
constexpr Text operator_characters = "+-*/<>=~!@#%^&|`?";

Vector<Oid> schemas_on(Text search_path, Oid role)
{
    List *names = NIL;
    SplitIdentifierString(pstrdup(search_path), ',', &names);
    Vector<Oid> schemas = {PG_CATALOG_NAMESPACE};
    for (Text name : each<char>(names))
        if (Text actual = same_text(name, "$user") ? GetUserNameFromId(role, true) : name)
            schemas.add(get_namespace_oid(actual, true));
    return schemas;
}

// Reads the identifier that starts at next, and moves past it.
Text take_identifier(Text &next)
{
    const bool is_quoted = *next == '"';
    Text start = next + (is_quoted ? 1 : 0);
    next = start;
    while (is_quoted ? *next && *next != '"' : is_word_character(*next) || *next == '$')
        next++;
    const int length = static_cast<int>(next - start);
    if (!is_quoted)
        return downcase_truncate_identifier(start, length, false);
    char *name = pnstrdup(start, length);
    truncate_identifier(name, length, false);
    next += *next ? 1 : 0;
    return name;
}

class Finder {
public:
    Vector<ObjectAddress> objects;

    void find_relation_and_type(Text name, const Vector<Oid> &schemas)
    {
        for (Oid schema : schemas) {
            add(RelationRelationId, get_relname_relid(name, schema));
            add(TypeRelationId, GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid,
                                                CStringGetDatum(name), ObjectIdGetDatum(schema)));
        }
    }

    void find_functions(Text name, const Vector<Oid> &schemas)
    {
        for (const auto *form :
             find_forms<FormData_pg_proc>(PROCNAMEARGSNSP, CStringGetDatum(name)))
            if (schemas.contains(form->pronamespace))
                add(ProcedureRelationId, form->oid);
    }

    void find_operators(Text name, const Vector<Oid> &schemas)
    {
        for (const auto *form :
             find_forms<FormData_pg_operator>(OPERNAMENSP, CStringGetDatum(name)))
            if (schemas.contains(form->oprnamespace))
                add(OperatorRelationId, form->oid);
    }

private:
    void add(Oid catalog, Oid object)
    {
        if (object >= FirstNormalObjectId)
            objects.push_back({catalog, object, 0});
    }
};

} // namespace

Vector<ObjectAddress> objects_named_in(Text source, Text search_path, Oid role)
{
    const Vector<Oid> path = schemas_on(search_path, role);
    Finder finder;
    Oid qualifier = InvalidOid; // the schema, if the last word named one and a dot followed
    for (Text next = source; *next;) {
        CHECK_FOR_INTERRUPTS();
        const Vector<Oid> qualified = OidIsValid(qualifier) ? Vector{qualifier} : Vector<Oid>();
        const Vector<Oid> &schemas = qualified.empty() ? path : qualified;
        if (is_word_character(*next) || *next == '"') {
            Text name = take_identifier(next);
            next += std::strspn(next, blanks);
            finder.find_relation_and_type(name, schemas);
            if (*next == '(')
                finder.find_functions(name, schemas);
            qualifier = *next == '.' ? get_namespace_oid(name, true) : InvalidOid;
        } else if (const size_t length = std::strspn(next, operator_characters)) {
            finder.find_operators(pnstrdup(next, std::min<size_t>(length, NAMEDATALEN - 1)),
                                  schemas);
            next += length;
            qualifier = InvalidOid;
        } else {
            next++;
        }
    }
    return finder.objects;
}

} // namespace dt::trust
