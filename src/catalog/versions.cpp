#include "catalog/versions.h"

#include "catalog/graph.h"
#include "pg/relation.h"
#include "pg/text_array.h"

namespace dt {

void record_version(Oid relid)
{
    const Vector<Text> inputs = input_relations(relid).filter(relation_exists).map(qualified_name);
    catalog_query(
        "WITH changed AS ("
        "    SELECT relid, $2::name, $3::name, $4, lag_kind, lag, query_text, suspended"
        "    FROM dynamic_table_state.definitions WHERE relid = $1"
        "    EXCEPT"
        "    SELECT relid, name, schema_name, inputs, lag_kind, lag, query_text, suspended"
        "    FROM dynamic_table_state.versions WHERE relid = $1 AND valid_to IS NULL),"
        "ended AS ("
        "    UPDATE dynamic_table_state.versions SET valid_to = $5"
        "    WHERE relid = $1 AND valid_to IS NULL AND EXISTS (TABLE changed))"
        "INSERT INTO dynamic_table_state.versions SELECT *, $6, $5 FROM changed",
        {relid, get_rel_name(relid), get_namespace_name(get_rel_namespace(relid)),
         text_array(inputs), Argument::timestamp(GetCurrentTimestamp()), relation_owner(relid)});
}

void end_version(Oid relid)
{
    catalog_query("UPDATE dynamic_table_state.versions SET valid_to = clock_timestamp() "
                  "WHERE relid = $1 AND valid_to IS NULL",
                  {relid});
}

} // namespace dt
