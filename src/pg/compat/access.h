// Version differences in reading and writing tables without SQL.
#pragma once

#include "pg/list.h"

namespace dt {

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys)
{
#if PG_VERSION_NUM >= 180000
    return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
    return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

inline MinimalTuple form_minimal_tuple(TupleDesc desc, Datum *values, bool *nulls)
{
#if PG_VERSION_NUM >= 180000
    return heap_form_minimal_tuple(desc, values, nulls, 0);
#else
    return heap_form_minimal_tuple(desc, values, nulls);
#endif
}

// Returns the deferrable indexes in which the row may have a conflict.
inline List *insert_index_entries(ResultRelInfo *table, TupleTableSlot *row, EState *estate,
                                  [[maybe_unused]] bool only_summarizing = false)
{
    if (table->ri_NumIndices == 0)
        return NIL;
#if PG_VERSION_NUM >= 160000
    return ExecInsertIndexTuples(table, row, estate, false, false, nullptr, NIL, only_summarizing);
#else
    return ExecInsertIndexTuples(table, row, estate, false, false, nullptr, NIL);
#endif
}

// Updates the row, and its indexes unless the update is HOT. Returns as insert_index_entries().
inline List *update_indexed_row(ResultRelInfo *table, ItemPointer location, TupleTableSlot *row,
                                EState *estate)
{
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes indexes = TU_None;
    simple_table_tuple_update(table->ri_RelationDesc, location, row, estate->es_snapshot, &indexes);
    return indexes == TU_None ? NIL
                              : insert_index_entries(table, row, estate, indexes == TU_Summarizing);
#else
    bool indexes = false;
    simple_table_tuple_update(table->ri_RelationDesc, location, row, estate->es_snapshot, &indexes);
    return indexes ? insert_index_entries(table, row, estate) : NIL;
#endif
}

// Leaves the indexes to the caller.
inline void update_heap_row(Relation table, ItemPointer location, HeapTuple row)
{
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes indexes = TU_None;
    simple_heap_update(table, location, row, &indexes);
#else
    simple_heap_update(table, location, row);
#endif
}

// Whether this subtransaction has truncated or rewritten a table that it did not create.
inline bool has_new_storage(Relation table)
{
#if PG_VERSION_NUM >= 160000
    const SubTransactionId since = table->rd_newRelfilelocatorSubid;
#else
    const SubTransactionId since = table->rd_newRelfilenodeSubid;
#endif
    return since == GetCurrentSubTransactionId() &&
           table->rd_createSubid == InvalidSubTransactionId;
}

} // namespace dt
