// Changing a trigger in place, which takes no lock on its table.
#pragma once

#include "pg/text.h"

namespace dt {

// Sets the arguments, and makes the trigger fire always. The caller invalidates the table.
inline void rewrite_trigger(Oid trigger, const Vector<Text> &arguments)
{
    StringBuilder bytes;
    for (Text argument : arguments)
        bytes << argument << '\0';

    Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
    HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger);
    if (!tuple)
        elog(ERROR, "could not find trigger %u", trigger);
    int columns[] = {Anum_pg_trigger_tgenabled, Anum_pg_trigger_tgnargs, Anum_pg_trigger_tgargs};
    Datum values[] = {CharGetDatum(TRIGGER_FIRES_ALWAYS),
                      Int16GetDatum(static_cast<int16>(arguments.size())),
                      PointerGetDatum(cstring_to_text_with_len(bytes.text(), bytes.info()->len))};
    bool nulls[] = {false, false, false};
    tuple = heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 3, columns, values, nulls);
    CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
    table_close(catalog, RowExclusiveLock);
}

} // namespace dt
