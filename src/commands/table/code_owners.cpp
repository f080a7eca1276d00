// Adds to a table's trusted roles when its owner states a new query or option.
#include "commands/table/code_owners.h"

#include "trust/trust.h"

namespace dt {

bool trusts_role(const Definition &definition, Text role)
{
    return definition.code_owners && contains_text(*definition.code_owners, role);
}

void trust_roles(Definition &definition, const Vector<Text> &roles)
{
    for (Text role : roles)
        if (definition.code_owners && !contains_text(*definition.code_owners, role))
            definition.code_owners->push_back(role);
}

void accept_changed_options(const Definition &old, Definition &changed)
{
    trust::Roots roots = trust::roots_of(changed);
    roots.texts = trust::sql_in_options(changed.options).filter([&](Text sql) {
        return !contains_text(trust::sql_in_options(old.options), sql);
    });
    trust_roles(changed, trust::code_owners(roots));
}

void save_code_owners(const Definition &stated)
{
    const std::optional<Vector<Text>> saved = load_definition(stated.relid).code_owners;
    if (!saved || !std::ranges::equal(*saved, stated.code_owners.value_or(*saved), same_text))
        update_definition(stated.relid,
                          [&](Definition &current) { current.code_owners = stated.code_owners; });
}

} // namespace dt
