// A table as a state store, read and written through the table and index APIs under the active
// snapshot. It maintains the table's indexes, constraints and change log, and fires no triggers.
// Queries see its writes only after finish_command().
#pragma once

#include "storage/key_index.h"
#include "storage/ordered_index.h"

namespace dt {

// Makes this transaction's writes so far visible to the active snapshot.
void finish_command();

// Fails if the table is published, and its subscribers could not find the rows that the command
// changes.
void check_replica_identity(Relation table, CmdType command);

// Has a table with no fillfactor of its own leave room for HOT updates in the pages that body
// fills. With a lasting fillfactor, PostgreSQL would prune a page after every update of it.
void with_spare_room(Oid relid, Callback<void()> body);

bool has_no_pages(Oid relid);

inline RowId row_id_of(const ItemPointerData &tid)
{
    return RowId{uint64{ItemPointerGetBlockNumber(&tid)} << 16 | ItemPointerGetOffsetNumber(&tid)};
}

class KeySearch;
class SortedEntries;

class HeapTable final : public StateStore {
public:
    // A table that is only read takes no transaction id, and works on a standby.
    enum class Access { Read, Write };

    // The index, if valid, has the KeyIndex layout for the keys. Without it, find() scans.
    HeapTable(Oid relid, const Places &keys, Oid index, const Vector<OrderedIndex> &orderings = {},
              Access access = Access::Write);

    void scan(Visitor visit) override;
    void find(Row row, Visitor visit) override;
    void read_ahead(Row row, const Places &keys) override;
    void find_batch(const Delta &batch, Callback<void(Row, RowId)> visit) override;
    StateCursor &open_cursor(int ordering = 0) override;
    void show_writes() override;
    void close() override;

    // Whether insert() runs no user's code and may be called in parallel mode.
    bool is_bare() const { return is_bare_; }

private:
    void write_insert(Row row) override;
    void write_update(RowId id, Row old_row, Row new_row) override;
    void write_remove(RowId id, Row old_row) override;

    void prepare_writes();
    Row live_part(TupleTableSlot *slot);
    TupleTableSlot *fill(TupleTableSlot *slot, Row row);
    void begin_search();
    bool has_exact_index();
    Row index_key_of(Row row);
    void insert_in_bulk(Row row);
    void begin_sorting_entries();
    void index_bulk();
    void flush_bulk();
    void flush();
    void check_rechecks(const List *indexes);
    void capture(const Row *old_row, TupleTableSlot *new_row);

    MemoryContext context_;
    Relation table_;
    Places attributes_; // of the live columns, from 0
    Oid index_id_;
    EState *estate_;
    ResultRelInfo *target_;
    TupleTableSlot *read_slot_;
    TupleTableSlot *write_slot_;
    TupleTableSlot *old_slot_;
    Row found_;
    bool is_captured_ = false;
    bool is_bare_ = false;
    int insert_options_ = 0;

    KeySearch *search_ = nullptr;
    KeyIndex *layout_ = nullptr;
    Row index_key_;
    Row announced_;
    RowOrder key_order_;

    Vector<OrderedIndex> orderings_;
    Vector<IndexCursor *> cursors_;

    // Under a unique index, inserts wait until all deletes are done, to avoid false conflicts.
    Places unique_columns_;
    Delta *held_back_ = nullptr;

    BulkInsertState bulk_ = nullptr;
    Vector<TupleTableSlot *> bulk_slots_;
    int bulk_count_ = 0;
    size_t bulk_bytes_ = 0;

    int unshown_rows_ = 0; // inserted since show_writes(), counted until the sorts begin
    Vector<SortedEntries *> sorted_entries_;
};

} // namespace dt
