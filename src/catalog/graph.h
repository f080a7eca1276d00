// Which relations read which. Nothing here takes a lock on them.
#pragma once

#include "pg/text.h"

namespace dt {

// The names of relations in a raw query, without those that refer to queries of a WITH clause.
Vector<const RangeVar *> relation_names(const Node *raw_query);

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

// The relation and its descendants, to which changes of columns spread. Those of a composite type
// are the tables made OF it.
Vector<Oid> family_of(Oid relid);

// The dynamic tables that name one of those, or one of these columns of theirs, in OID order.
Vector<Oid> family_readers(Oid relid);
Vector<Oid> column_readers(Oid relid, const Vector<Text> &columns);

struct ColumnUse {
    Oid relid;
    AttrNumber column; // or InvalidAttrNumber, if it uses none

    bool operator==(const ColumnUse &) const = default;
};

// What a dynamic table's query names; nothing while it is shelved.
Vector<ColumnUse> columns_used(Oid relid);

// The columns of relations that the query names.
Vector<ColumnUse> columns_used(const Query *query);

// A query, after those around it.
using Levels = std::span<const Query *const>;

// Visits each Var, with the levels down to the query whose range table it refers to.
void for_each_var(const Query *query, Callback<void(const Var *, Levels)> visit);

// Fails if the dynamic table, given this query, would come to read itself.
void check_no_cycle(Oid relid, const Query *query);

// Fails if the dynamic table, given this query, would be in a chain of too many. There must be no
// cycle. relid is InvalidOid for a new table.
void check_pipeline_depth(Oid relid, const Query *query);

} // namespace dt
