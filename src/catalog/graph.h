// Which relations read which. Nothing here takes a lock on them.
#pragma once

#include "pg/text.h"

namespace dt {

// The tables and views that the query names.
Vector<Oid> named_relations(const Query *query);

// The relations that the query reads, in OID order. Views are looked through, and left out.
Vector<Oid> relations_read(const Query *query);

// Those of a dynamic table's query; none while it is shelved.
Vector<Oid> input_relations(Oid relid);

// The dynamic tables whose queries name the relation, or a view over it, in OID order.
Vector<Oid> consumers_of(Oid relid);

// The relations, and the dynamic tables that read them at any remove.
Vector<Oid> with_downstream(Vector<Oid> tables);

// The views and dynamic tables whose queries name the relation or, if given, its column.
Vector<Oid> direct_readers(Oid relid, AttrNumber column = InvalidAttrNumber);

struct ColumnUse {
    Oid relid;
    AttrNumber column; // or InvalidAttrNumber, if it uses none

    bool operator==(const ColumnUse &) const = default;
};

// What a dynamic table's query names; nothing while it is shelved.
Vector<ColumnUse> columns_used(Oid relid);

// Fails if the dynamic table, given this query, would come to read itself.
void check_no_cycle(Oid relid, const Query *query);

// Fails if the dynamic table, given this query, would be in a chain of too many. There must be no
// cycle. relid is InvalidOid for a new table.
void check_pipeline_depth(Oid relid, const Query *query);

} // namespace dt
