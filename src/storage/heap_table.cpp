#include "storage/heap_table.h"

#include "capture/isolation.h"
#include "capture/writer.h"
#include "pg/compat/access.h"
#include "pg/relation.h"
#include "pg/scope.h"
#include "storage/key_search.h"
#include "storage/sorted_entries.h"

namespace dt {
namespace {

constexpr int load_percent = 82;

// Each waiting row needs a slot, and making many would cost a small refresh more than it saves.
constexpr int max_bulk_rows = 32;
constexpr int max_loaded_rows = 500; // into a bare table
constexpr size_t max_bulk_bytes = 1 << 16;

// Fewer index entries than this seldom share a leaf.
constexpr int min_sorted_rows = 500;

// The rows of fewer keys than this seldom share a page.
constexpr int64 min_keys_by_page = 2000;

ItemPointerData tid_of(RowId id)
{
    const auto bits = static_cast<uint64>(id);
    ItemPointerData tid;
    ItemPointerSet(&tid, bits >> 16, bits & 0xffff);
    return tid;
}

// The live columns that a unique or exclusion index uses, or nothing if there is no such index.
std::optional<Places> constrained_columns(const ResultRelInfo *target, const Places &attributes)
{
    std::optional<Places> columns;
    for (const IndexInfo *index : std::span(target->ri_IndexRelationInfo, target->ri_NumIndices)) {
        if (!index->ii_Unique && !index->ii_ExclusionOps)
            continue;
        if (!columns)
            columns.emplace();
        const std::span numbers(index->ii_IndexAttrNumbers, index->ii_NumIndexKeyAttrs);
        for (int place = 0; place < attributes.length(); place++)
            if (index->ii_Expressions || index->ii_Predicate ||
                std::ranges::count(numbers, attributes[place] + 1))
                columns->add(place);
    }
    return columns;
}

} // namespace

// PostgreSQL's check also refuses a publication's column list under a full identity, although that
// loses no change.
void check_replica_identity(Relation table, CmdType command)
{
    if (table->rd_rel->relreplident != REPLICA_IDENTITY_FULL)
        CheckCmdReplicaIdentity(table, command);
}

void finish_command()
{
    CommandCounterIncrement();
    UpdateActiveSnapshotCommandId();
}

void with_spare_room(Oid relid, Callback<void()> body)
{
    const auto alter = [&](AlterTableType step, Node *value) {
        AlterTableCmd *command = makeNode(AlterTableCmd);
        command->subtype = step;
        command->def = as_node(list_of(makeDefElem(pstrdup("fillfactor"), value, -1)));
        with_extension_rights([&] { alter_table_quietly(relid, list_of(command)); });
        finish_command();
    };
    Relation table = table_open(relid, RowExclusiveLock);
    const bool is_packed = table->rd_rel->relam == HEAP_TABLE_AM_OID && !table->rd_options;
    table_close(table, NoLock);
    if (is_packed)
        alter(AT_SetRelOptions, as_node(makeInteger(load_percent)));
    body();
    if (is_packed)
        alter(AT_ResetRelOptions, nullptr);
}

bool has_no_pages(Oid relid)
{
    Relation table = table_open(relid, AccessShareLock);
    const bool is_empty = RelationGetNumberOfBlocks(table) == 0;
    table_close(table, NoLock);
    return is_empty;
}

HeapTable::HeapTable(Oid relid, const Places &keys, Oid index,
                     const Vector<OrderedIndex> &orderings, Access access)
    : StateStore({}, keys), context_(CurrentMemoryContext),
      table_(table_open(relid, access == Access::Read ? AccessShareLock : RowExclusiveLock)),
      index_id_(index), estate_(CreateExecutorState()), target_(makeNode(ResultRelInfo)),
      read_slot_(table_slot_create(table_, nullptr)),
      write_slot_(table_slot_create(table_, nullptr)),
      old_slot_(MakeSingleTupleTableSlot(table_->rd_att, &TTSOpsVirtual)), orderings_(orderings)
{
    type_ = row_type_of(table_->rd_att);
    found_ = make_row(type_.length());
    for (int i = 0; i < table_->rd_att->natts; i++)
        if (!TupleDescAttr(table_->rd_att, i)->attisdropped)
            attributes_.push_back(i);
    if (access == Access::Write)
        prepare_writes();
}

void HeapTable::prepare_writes()
{
    const Oid relid = RelationGetRelid(table_);
    check_not_swapped(relid);
    is_captured_ = is_captured(table_);
    // No transaction id or command id can be assigned once a parallel query has begun to send rows.
    GetCurrentTransactionId();
    estate_->es_output_cid = GetCurrentCommandId(true);
    estate_->es_snapshot = GetActiveSnapshot();
    InitResultRelInfo(target_, table_, 0, nullptr, 0);
    ExecOpenIndices(target_, false);
    is_bare_ = target_->ri_NumIndices == 0 && !table_->rd_att->constr && !is_captured_;
    // After a truncation, older snapshots can't see the old rows. The new ones are inserted frozen,
    // so that those snapshots don't find the table empty. A new partition is the exception: older
    // snapshots would scan it too, and must not see its rows.
    if (has_new_storage(table_) && has_no_pages(relid) && !table_->rd_rel->relispartition)
        insert_options_ = TABLE_INSERT_FROZEN;
    if (const std::optional<Places> columns = constrained_columns(target_, attributes_)) {
        unique_columns_ = *columns;
        held_back_ = make<Delta>(type_.describe(1));
    }
}

Row HeapTable::live_part(TupleTableSlot *slot)
{
    pick(found_, row_of(slot), attributes_);
    return found_;
}

TupleTableSlot *HeapTable::fill(TupleTableSlot *slot, Row row)
{
    ExecClearTuple(slot);
    std::fill_n(slot->tts_isnull, table_->rd_att->natts, true);
    for (int i = 0; i < attributes_.length(); i++)
        Row{slot->tts_values, slot->tts_isnull}.set(attributes_[i], row[i]);
    return ExecStoreVirtualTuple(slot);
}

void HeapTable::scan(Visitor visit)
{
    TableScanDesc scan = table_beginscan(table_, GetActiveSnapshot(), 0, nullptr);
    while (table_scan_getnextslot(scan, ForwardScanDirection, read_slot_) &&
           visit(live_part(read_slot_), row_id_of(read_slot_->tts_tid)))
        CHECK_FOR_INTERRUPTS();
    ExecClearTuple(read_slot_);
    table_endscan(scan);
}

void HeapTable::begin_search()
{
    layout_ = make<KeyIndex>(type_, keys_);
    key_order_ = RowOrder(type_, layout_->is_exact() ? Places() : keys_);
    Relation index = index_open(index_id_, AccessShareLock);
    if (!layout_->fits(index))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("index \"%s\" has the name of one that refreshes make",
                       RelationGetRelationName(index)),
                errhint("Drop or rename it."));
    search_ = make<KeySearch>(table_, index, layout_->key_type(), read_slot_);
    index_key_ = make_row(layout_->length());
    announced_ = make_row(type_.length());
}

Row HeapTable::index_key_of(Row row)
{
    for (int i = 0; i < layout_->length(); i++)
        index_key_.set(i, layout_->value(i, row));
    return index_key_;
}

void HeapTable::find(Row row, Visitor visit)
{
    if (!OidIsValid(index_id_))
        return scan(visit);
    if (!search_)
        in_context(context_, [&] { begin_search(); });
    search_->find(index_key_of(row), [&] {
        const Row found = live_part(read_slot_);
        return key_order_.compare(found, row) != 0 || visit(found, row_id_of(read_slot_->tts_tid));
    });
}

// Whether an index has the key's own values, and not their hash. If so, the search has begun.
bool HeapTable::has_exact_index()
{
    if (!OidIsValid(index_id_) || keys_.contains(KeyIndex::whole_row))
        return false;
    if (!search_)
        in_context(context_, [&] { begin_search(); });
    return layout_->is_exact();
}

// The hint is not taken for an index of hashes, since hashing twice is slow.
void HeapTable::read_ahead(Row row, const Places &keys)
{
    if (!has_exact_index())
        return;
    for (int i = 0; i < keys.length(); i++)
        announced_.set(keys_[i], row[keys[i]]);
    search_->announce(index_key_of(announced_));
}

void HeapTable::find_batch(const Delta &batch, Callback<void(Row, RowId)> visit)
{
    Row wanted = make_row(type_.length());
    const auto for_each_key = [&](RowVisitor take) {
        batch.read([&](Row key, int64) {
            for (int i = 0; i < keys_.length(); i++)
                wanted.set(keys_[i], key[i]);
            take(wanted);
        });
    };
    if (batch.size() >= min_keys_by_page && has_exact_index())
        return search_->find_all(
            [&](RowVisitor take) { for_each_key([&](Row row) { take(index_key_of(row)); }); },
            [&] { visit(live_part(read_slot_), row_id_of(read_slot_->tts_tid)); });
    for_each_key([&](Row key) {
        find(key, [&](Row row, RowId id) {
            visit(row, id);
            return true;
        });
    });
}

StateCursor &HeapTable::open_cursor(int ordering)
{
    in_context(context_,
               [&] { cursors_.push_back(open_index_cursor(table_, type_, orderings_[ordering])); });
    return *cursors_.back();
}

// Deferrable constraints are checked at once, since no row is deleted after the last insert.
void HeapTable::check_rechecks(const List *indexes)
{
    for (Oid index : each<Oid>(indexes))
        ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
                errmsg("conflicting key value violates constraint \"%s\"", get_rel_name(index)),
                errtable(table_));
    ResetPerTupleExprContext(estate_);
}

void HeapTable::capture(const Row *old_row, TupleTableSlot *new_row)
{
    if (is_captured_)
        capture_change(table_, old_row ? fill(old_slot_, *old_row) : nullptr, new_row);
}

// The rows are taken to come in the order of a key index that is exact.
void HeapTable::begin_sorting_entries()
{
    const int count = target_->ri_NumIndices;
    for (int i = 0; i < count; i++) {
        Relation index = target_->ri_IndexRelationDescs[i];
        IndexInfo *info = target_->ri_IndexRelationInfo[i];
        if (SortedEntries::can_wait(index, info) &&
            (RelationGetRelid(index) != index_id_ || info->ii_Expressions))
            sorted_entries_.push_back(
                make<SortedEntries>(table_, index, info, std::max(64, work_mem / count)));
    }
}

void HeapTable::index_bulk()
{
    if (unshown_rows_ < min_sorted_rows) {
        unshown_rows_ += bulk_count_;
        if (unshown_rows_ >= min_sorted_rows)
            in_context(context_, [&] { begin_sorting_entries(); });
    }

    // The executor skips an index that is not ready.
    for (SortedEntries *entries : sorted_entries_)
        entries->info().ii_ReadyForInserts = false;
    for (TupleTableSlot *slot : std::span(bulk_slots_.data(), bulk_count_)) {
        for (SortedEntries *entries : sorted_entries_)
            entries->add(slot, estate_);
        check_rechecks(insert_index_entries(target_, slot, estate_));
    }
    for (SortedEntries *entries : sorted_entries_)
        entries->info().ii_ReadyForInserts = true;
}

// As in COPY, the rows go into the heap together, and then into the indexes one by one.
void HeapTable::flush_bulk()
{
    if (bulk_count_ == 0)
        return;
    // Closing another table may have begun a new command.
    const CommandId command = is_bare_ ? estate_->es_output_cid : GetCurrentCommandId(true);
    table_multi_insert(table_, bulk_slots_.data(), bulk_count_, command, insert_options_, bulk_);
    if (target_->ri_NumIndices > 0)
        index_bulk();
    bulk_count_ = 0;
    bulk_bytes_ = 0;
}

void HeapTable::insert_in_bulk(Row row)
{
    in_context(context_, [&] {
        if (is_bare_ && !bulk_)
            bulk_ = GetBulkInsertState();
        if (bulk_count_ == bulk_slots_.length())
            bulk_slots_.push_back(table_slot_create(table_, nullptr));
    });
    TupleTableSlot *slot = fill(bulk_slots_[bulk_count_++], row);
    if (table_->rd_att->constr)
        ExecConstraints(target_, slot, estate_);
    capture(nullptr, slot);
    bulk_bytes_ += heap_compute_data_size(table_->rd_att, slot->tts_values, slot->tts_isnull);
    ExecMaterializeSlot(slot);
    if (bulk_count_ == (is_bare_ ? max_loaded_rows : max_bulk_rows) || bulk_bytes_ > max_bulk_bytes)
        flush_bulk();
}

void HeapTable::write_insert(Row row)
{
    counts_.inserted++;
    if (held_back_)
        held_back_->add(row, 1);
    else
        insert_in_bulk(row);
}

void HeapTable::write_update(RowId id, Row old_row, Row new_row)
{
    if (!are_identical(old_row, new_row, unique_columns_)) {
        write_remove(id, old_row);
        return write_insert(new_row);
    }
    if (counts_.updated++ == 0)
        check_replica_identity(table_, CMD_UPDATE);
    ItemPointerData place = tid_of(id);
    fill(write_slot_, new_row);
    if (table_->rd_att->constr)
        ExecConstraints(target_, write_slot_, estate_);
    check_rechecks(update_indexed_row(target_, &place, write_slot_, estate_));
    capture(&old_row, write_slot_);
}

void HeapTable::write_remove(RowId id, Row old_row)
{
    if (counts_.deleted++ == 0)
        check_replica_identity(table_, CMD_DELETE);
    ItemPointerData place = tid_of(id);
    simple_table_tuple_delete(table_, &place, GetActiveSnapshot());
    capture(&old_row, nullptr);
}

void HeapTable::flush()
{
    if (held_back_) {
        held_back_->read([&](Row row, int64) { insert_in_bulk(row); });
        held_back_->clear();
    }
    flush_bulk();
    for (SortedEntries *entries : sorted_entries_)
        entries->finish();
    sorted_entries_.clear();
    unshown_rows_ = 0;
}

void HeapTable::show_writes()
{
    flush();
    finish_command();
    estate_->es_output_cid = GetCurrentCommandId(true);
}

void HeapTable::close()
{
    flush();
    if (held_back_)
        held_back_->release();
    if (bulk_) {
        FreeBulkInsertState(bulk_);
        table_finish_bulk_insert(table_, 0);
    }
    for (TupleTableSlot *slot :
         bulk_slots_ + Vector<TupleTableSlot *>{read_slot_, write_slot_, old_slot_})
        ExecDropSingleTupleTableSlot(slot);
    for (IndexCursor *cursor : cursors_)
        cursor->close();
    if (search_)
        search_->close();
    ExecCloseIndices(target_);
    FreeExecutorState(estate_);
    table_close(table_, NoLock);
}

} // namespace dt
