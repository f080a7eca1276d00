// Where the extension's own objects are.
#pragma once

#include "pg/text.h"

namespace dt {

inline constexpr Text extension_name = "dynamic_table";
inline constexpr Text public_schema = "dynamic_table";
inline constexpr Text state_schema = "dynamic_table_state";

// Whether the extension is installed in this database.
inline bool has_extension()
{
    return OidIsValid(get_extension_oid(extension_name, true));
}

// Whether DDL may concern the extension's objects. A statement that may not write is left for
// PostgreSQL to refuse.
inline bool may_affect_extension()
{
    return !XactReadOnly && !IsInParallelMode() && has_extension();
}

// A table or index in the state schema, or InvalidOid. It takes no lock.
inline Oid find_state_relation(Text name)
{
    const Oid schema = get_namespace_oid(state_schema, true);
    return OidIsValid(schema) ? get_relname_relid(name, schema) : InvalidOid;
}

// The function with exactly these argument types, or InvalidOid.
inline Oid find_function(Text schema, Text name, std::span<const Oid> types = {})
{
    return GetSysCacheOid3(
        PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
        PointerGetDatum(buildoidvector(types.data(), static_cast<int>(types.size()))),
        ObjectIdGetDatum(get_namespace_oid(schema, true)));
}

inline Oid find_state_function(Text name, std::initializer_list<Oid> types)
{
    return find_function(state_schema, name, types);
}

inline Oid find_public_function(Text name)
{
    return find_function(public_schema, name);
}

} // namespace dt
