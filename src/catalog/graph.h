// The dependency graph: which relations read which. PostgreSQL records its edges, as the
// dependencies of the rules of views and dynamic tables, so a table whose query is invalid has no
// inputs. function_inputs.h adds those through functions. Nothing here locks a user's relation.
#pragma once

#include "catalog/definition.h"
#include "catalog/references.h"

namespace dt {

// Edges toward the sources.

// The relations that the query reads, in OID order. A view is replaced by what it reads.
Vector<Oid> relations_read(const Query *query);

// The same for a dynamic table's query, with the tables that its functions read.
Vector<Oid> input_relations(Oid relid);

// The relations and columns that a dynamic table's query names.
Vector<ColumnUse> columns_used(Oid relid);

// Edges toward the consumers. The results are in OID order.

// The views and dynamic tables whose queries name the relation or, if given, its column.
Vector<Oid> direct_readers(Oid relid, AttrNumber column = InvalidAttrNumber);

// The dynamic tables whose queries name the relation or a view over it, or whose functions read it.
Vector<Oid> consumers_of(Oid relid);

// The dynamic tables that name any relation in family_of(relid), or one of the given columns.
Vector<Oid> family_readers(Oid relid);
Vector<Oid> column_readers(Oid relid, const Vector<Text> &columns);

// The relation and those to which a change of its columns spreads: its partitions and children or,
// for a composite type, the tables made OF it.
Vector<Oid> family_of(Oid relid);

// The tables that may share rows with the relations: their families, and the partitioned tables
// above them.
Vector<Oid> with_relatives(const Vector<Oid> &relations);

// Nodes.

// A dynamic table with its inputs.
struct PipelineNode {
    Definition definition;
    Text name;            // with its schema, quoted
    Vector<Oid> inputs;   // its input_relations()
    Vector<Oid> upstream; // those of them that are dynamic tables
    Vector<Oid> views;    // through which it reads its inputs

    Oid relid() const { return definition.relid; }

    // False if the rule is absent though no statement was seen to drop it, as during a restore.
    bool has_query() const
    {
        return definition.state != QueryState::Invalid || definition.last_binding.sql;
    }
};

// Null if the relation is not a dynamic table. Nodes are cached and never change: after DDL, this
// returns another. A node lasts until the end of the transaction.
const PipelineNode *find_node(Oid relid);

// Traversals.

using Neighbours = Callback<Vector<Oid>(Oid)>;
using NodeFilter = Callback<bool(const PipelineNode &)>;

// The start, and each relation that repeated calls of next lead to, once, in breadth-first order.
Vector<Oid> reachable(const Vector<Oid> &start, Neighbours next);

// The relations, and all the dynamic tables downstream of them.
Vector<Oid> with_downstream(const Vector<Oid> &relations);

// The dynamic tables among the relations and upstream of them, in topological order, sources first.
// The search neither returns nor goes beyond a table that the filter rejects.
Vector<const PipelineNode *> nodes_upstream(const Vector<Oid> &relations, NodeFilter passes);

// The dynamic tables downstream of the relation, nearest first, with the same kind of filter.
Vector<const PipelineNode *> nodes_downstream(Oid relid, NodeFilter passes);

// What a refresh of these tables refreshes, in order. It stops at manual tables not among them.
Vector<const PipelineNode *> pipeline_of(const Vector<Oid> &tables);

// Whether the relation is the dynamic table, or is downstream of it.
bool is_derived_from(Oid relid, Oid table);

// Fails if the dynamic table, given this query, would come to read itself.
void check_no_cycle(Oid relid, const Query *query);

// Fails if the dynamic table, given this query, would be in too long a chain of dynamic tables.
// There must be no cycle. relid is InvalidOid for a new table.
void check_pipeline_depth(Oid relid, const Query *query);

} // namespace dt
