// Version differences that planning meets.
#pragma once

#include "pg/list.h"

namespace dt {

// Gives the outputs and HAVING of a grouped query in terms of its input, as before version 18.
inline void expand_grouping_columns([[maybe_unused]] Query *query)
{
#if PG_VERSION_NUM >= 180000
    if (!query->hasGroupRTE)
        return;
    query->targetList = as<List>(flatten_group_exprs(nullptr, query, as_node(query->targetList)));
    query->havingQual = flatten_group_exprs(nullptr, query, query->havingQual);
#endif
}

// What a virtual generated column computes from its table's columns, or null for any other column.
inline Node *virtual_column_value([[maybe_unused]] Relation table,
                                  [[maybe_unused]] AttrNumber column)
{
#if PG_VERSION_NUM >= 180000
    if (TupleDescAttr(table->rd_att, column - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
        return build_generation_expression(table, column);
#endif
    return nullptr;
}

// From version 18, a NOT NULL constraint may be NOT VALID.
inline bool has_valid_not_null(TupleDesc table, AttrNumber column)
{
#if PG_VERSION_NUM >= 180000
    return TupleDescCompactAttr(table, column - 1)->attnullability == ATTNULLABLE_VALID;
#else
    return TupleDescAttr(table, column - 1)->attnotnull;
#endif
}

// A Var for each column of the entry, and a null constant for each that was dropped.
inline List *entry_columns(RangeTblEntry *entry, int index)
{
    List *columns = NIL;
#if PG_VERSION_NUM >= 180000
    expandRTE(entry, index, 0, VAR_RETURNING_DEFAULT, -1, true, nullptr, &columns);
#else
    expandRTE(entry, index, 0, -1, true, nullptr, &columns);
#endif
    return columns;
}

// Lets this level of the query read its relations whatever the current user's privileges.
inline void waive_privileges(Query *query)
{
#if PG_VERSION_NUM >= 160000
    for (RTEPermissionInfo *permission : each<RTEPermissionInfo>(query->rteperminfos))
        permission->checkAsUser = BOOTSTRAP_SUPERUSERID;
#else
    for (RangeTblEntry *entry : each<RangeTblEntry>(query->rtable))
        entry->checkAsUser = BOOTSTRAP_SUPERUSERID;
#endif
}

// Sets the operators of the clause. From version 18 the planner reads the direction from a flag.
inline void set_sort_operator(SortGroupClause *clause, Oid op)
{
    bool is_reversed = false;
    clause->sortop = op;
    clause->eqop = get_equality_op_for_ordering_op(op, &is_reversed);
#if PG_VERSION_NUM >= 180000
    clause->reverse_sort = is_reversed;
#endif
}

// The place of the operator in a btree family, or nothing. ROWCOMPARE_NE stands for "<>".
inline std::optional<int> btree_strategy(Oid op)
{
#if PG_VERSION_NUM >= 180000
    for (const auto *meaning : each<OpIndexInterpretation>(get_op_index_interpretation(op)))
        return static_cast<int>(meaning->cmptype);
#else
    for (const auto *meaning : each<OpBtreeInterpretation>(get_op_btree_interpretation(op)))
        return meaning->strategy;
#endif
    return std::nullopt;
}

} // namespace dt
