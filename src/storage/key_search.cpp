#include "storage/key_search.h"

#include "pg/compat/access.h"
#include "pg/compat/btree.h"

namespace dt {
namespace {

constexpr size_t cache_line = 64;

// Their sort can't be interrupted.
constexpr size_t max_sorted_tids = 1 << 20;

IndexTuple entry_at(Page page, OffsetNumber offset)
{
    return as<IndexTupleData>(PageGetItem(page, PageGetItemId(page, offset)));
}

OffsetNumber middle_of(OffsetNumber low, OffsetNumber high)
{
    return low + (high - low) / 2;
}

// The entries that the next steps of a binary search may compare.
void prefetch_entries(Page page, OffsetNumber low, OffsetNumber high, int steps)
{
    if (low >= high)
        return;
    const OffsetNumber middle = middle_of(low, high);
    __builtin_prefetch(entry_at(page, middle));
    if (steps > 1) {
        prefetch_entries(page, low, middle, steps - 1);
        prefetch_entries(page, middle + 1, high, steps - 1);
    }
}

// The offset of the leaf's first entry that is greater than the key, or one past its last.
OffsetNumber upper_bound(Relation index, BTScanInsert key, Page page)
{
    constexpr int prefetched_steps = 3;
    OffsetNumber low = P_FIRSTDATAKEY(BTPageGetOpaque(page));
    OffsetNumber high = PageGetMaxOffsetNumber(page) + 1;
    for (int step = 0; low < high; step++) {
        if (step % prefetched_steps == 0)
            prefetch_entries(page, low, high, prefetched_steps);
        const OffsetNumber middle = middle_of(low, high);
        if (_bt_compare(index, key, page, middle) >= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void prefetch_line_pointers(Page page)
{
    for (size_t offset = 0; offset < as<PageHeaderData>(page)->pd_lower; offset += cache_line)
        __builtin_prefetch(page + offset);
}

// The page is neither pinned nor locked, and may be anything by now. That does no harm, since what
// is read from it only chooses the memory to prefetch.
void prefetch_tuple(Page page, OffsetNumber offset)
{
    ItemIdData item = *PageGetItemId(page, offset);
    if (ItemIdIsRedirected(&item) && item.lp_off > 0 && item.lp_off <= MaxHeapTuplesPerPage)
        item = *PageGetItemId(page, item.lp_off);
    __builtin_prefetch(page + item.lp_off % BLCKSZ);
    __builtin_prefetch(page + (item.lp_off + item.lp_len) % BLCKSZ);
    // An update writes just below this.
    __builtin_prefetch(page + (as<PageHeaderData>(page)->pd_upper - 1U) % BLCKSZ);
}

} // namespace

KeySearch::KeySearch(Relation table, Relation index, const RowType &type, TupleTableSlot *slot)
    : context_(CurrentMemoryContext), table_(table), index_(index), type_(type), slot_(slot),
      scan_(begin_index_scan(table, index, GetActiveSnapshot(), type.length())),
      scan_keys_(make_array<ScanKeyData>(type.length())), leaf_key_(_bt_mkscankey(index, nullptr))
{
    for (int i = 0; i < type.length(); i++) {
        const Oid input = index->rd_opcintype[i];
        const Oid op =
            get_opfamily_member(index->rd_opfamily[i], input, input, BTEqualStrategyNumber);
        ScanKeyEntryInitialize(&scan_keys_[i], 0, i + 1, BTEqualStrategyNumber, InvalidOid,
                               index->rd_indcollation[i], get_opcode(op), 0);
    }
    _bt_metaversion(index, &leaf_key_->heapkeyspace, &leaf_key_->allequalimage);
    leaf_key_->keysz = type.length();
    leaf_key_->nextkey = true;
}

// Nothing unless the key's last entry, if it has one, is sure to be on this leaf.
std::optional<KeySearch::Match> KeySearch::search_leaf(Buffer leaf)
{
    const Page page = BufferGetPage(leaf);
    const BTPageOpaque opaque = BTPageGetOpaque(page);
    if (!P_ISLEAF(opaque) || P_IGNORE(opaque) ||
        (!P_RIGHTMOST(opaque) && _bt_compare(index_, leaf_key_, page, P_HIKEY) >= 0))
        return std::nullopt;
    const auto is_equal = [&](OffsetNumber offset) {
        return _bt_compare(index_, leaf_key_, page, offset) == 0;
    };

    // Entries with equal keys are in the order of their TIDs, and may begin on an earlier leaf.
    Match match = {};
    OffsetNumber offset = upper_bound(index_, leaf_key_, page) - 1;
    for (; offset >= P_FIRSTDATAKEY(opaque) && is_equal(offset); offset--) {
        // A standby's snapshots may still see what the primary has marked as dead.
        if (scan_->ignore_killed_tuples && ItemIdIsDead(PageGetItemId(page, offset)))
            continue;
        if (ItemPointerIsValid(&match.last))
            return Match{match.last, true};
        const IndexTuple entry = entry_at(page, offset);
        match.last = *BTreeTupleGetMaxHeapTID(entry);
        if (BTreeTupleIsPosting(entry))
            return Match{match.last, true};
    }
    match.may_have_others = offset < P_FIRSTDATAKEY(opaque) && !P_LEFTMOST(opaque);
    if (match.may_have_others && !ItemPointerIsValid(&match.last))
        return std::nullopt;
    return match;
}

// A leaf that has been deleted since the last search is not reused while our snapshot lasts.
KeySearch::Match KeySearch::search(Row key)
{
    // Only a scan takes predicate locks.
    constexpr Match unknown = {{}, true};
    if (IsolationIsSerializable())
        return unknown;
    for (int i = 0; i < type_.length(); i++) {
        ScanKeyData &part = leaf_key_->scankeys[i];
        part.sk_argument = key.values[i];
        part.sk_flags = key.nulls[i] ? part.sk_flags | SK_ISNULL : part.sk_flags & ~SK_ISNULL;
    }

    std::optional<Match> match;
    if (BlockNumberIsValid(leaf_)) {
        const Buffer leaf = _bt_getbuf(index_, leaf_, BT_READ);
        match = search_leaf(leaf);
        _bt_relbuf(index_, leaf);
    }
    if (const Buffer leaf = match ? InvalidBuffer : descend_to_leaf(index_, leaf_key_)) {
        leaf_ = BufferGetBlockNumber(leaf);
        prefetch_line_pointers(BufferGetPage(leaf));
        match = search_leaf(leaf);
        _bt_relbuf(index_, leaf);
    }
    return match.value_or(unknown);
}

// Our own writes may have become visible.
void KeySearch::forget_stale_matches()
{
    if (command_ != scan_->xs_snapshot->curcid)
        first_ = end_;
    command_ = scan_->xs_snapshot->curcid;
}

// Has the CPU fetch the row's page header and line pointer, and by those the row of the key before.
// If the page is not in a buffer, the kernel is asked to read it.
void KeySearch::prefetch_row(Announced &next)
{
    const Announced *previous = end_ > first_ ? &announced(end_ - 1) : nullptr;
    if (previous && !BufferIsValid(previous->buffer))
        previous = nullptr;
    if (previous)
        prefetch_tuple(BufferGetPage(previous->buffer),
                       ItemPointerGetOffsetNumber(&previous->match.last));

    next.buffer = InvalidBuffer;
    const ItemPointerData &tid = next.match.last;
    if (!ItemPointerIsValid(&tid) || table_->rd_rel->relam != HEAP_TABLE_AM_OID)
        return;
    const BlockNumber block = ItemPointerGetBlockNumber(&tid);
    next.buffer = previous && ItemPointerGetBlockNumber(&previous->match.last) == block
                      ? previous->buffer
                      : PrefetchBuffer(table_, MAIN_FORKNUM, block).recent_buffer;
    if (BufferIsValid(next.buffer)) {
        const Page page = BufferGetPage(next.buffer);
        __builtin_prefetch(page);
        __builtin_prefetch(PageGetItemId(page, ItemPointerGetOffsetNumber(&tid)));
    }
}

void KeySearch::announce(Row key)
{
    forget_stale_matches();
    if (end_ > 0 && type_.identical(announced(end_ - 1).key, key))
        return;
    if (end_ - first_ == max_announced)
        first_++;
    Announced &next = announced(end_);
    if (next.key.values)
        RowType::free(next.key);
    next.key = in_context(context_, [&] { return type_.copy(key); });
    next.match = search(key);
    prefetch_row(next);
    end_++;
}

KeySearch::Match KeySearch::take_match(Row key)
{
    forget_stale_matches();
    for (size_t number = first_; number < end_; number++)
        if (type_.identical(announced(number).key, key)) {
            first_ = number + 1;
            return announced(number).match;
        }
    return search(key);
}

// Puts the visible version of an index entry's row into the slot, if it has one.
bool KeySearch::fetch(ItemPointerData tid, bool &is_dead)
{
    bool has_more_versions = false;
    if (!table_index_fetch_tuple(scan_->xs_heapfetch, &tid, scan_->xs_snapshot, slot_,
                                 &has_more_versions, &is_dead))
        return false;
    pgstat_count_heap_fetch(index_);
    return true;
}

void KeySearch::find(Row key, Visitor visit)
{
    const Match match = take_match(key);
    ItemPointerData visited = {};
    bool is_dead = false;
    pgstat_count_index_scan(index_);
    if (ItemPointerIsValid(&match.last) && fetch(match.last, is_dead)) {
        pgstat_count_index_tuples(index_, 1);
        visited = slot_->tts_tid;
        if (!visit())
            return;
    }
    if (match.may_have_others || is_dead)
        scan(key, visited, visit);
}

void KeySearch::find_all(Callback<void(RowVisitor)> keys, Callback<void()> visit)
{
    const size_t capacity = std::min(work_mem * size_t{1024} / 4 / sizeof(int64), max_sorted_tids);
    const std::span tids(as<int64>(palloc(capacity * sizeof(int64))), capacity);
    size_t count = 0;
    int64 live = 0;
    int64 dead = 0;
    const auto visit_rows = [&] {
        const std::span found = tids.first(std::exchange(count, 0));
        std::ranges::sort(found);
        for (const int64 encoded : found) {
            CHECK_FOR_INTERRUPTS();
            ItemPointerData tid;
            itemptr_decode(&tid, encoded);
            bool is_dead = false;
            if (fetch(tid, is_dead)) {
                live++;
                visit();
            }
            dead += is_dead;
        }
    };
    const auto next = [&] { return index_getnext_tid(scan_, ForwardScanDirection); };
    keys([&](Row key) {
        begin_scan(key);
        while (ItemPointer tid = in_context(context_, next)) {
            tids[count++] = itemptr_encode(tid);
            if (count == capacity)
                visit_rows();
        }
    });
    visit_rows();
    pfree(tids.data());

    // Only an ordinary scan marks dead entries, which would otherwise pile up until a vacuum.
    if (dead > live)
        keys([&](Row key) { scan(key, {}, [] { return true; }); });
}

// The scan allocates as it goes.
void KeySearch::begin_scan(Row key)
{
    for (int i = 0; i < type_.length(); i++) {
        scan_keys_[i].sk_argument = key.values[i];
        scan_keys_[i].sk_flags = key.nulls[i] ? SK_ISNULL | SK_SEARCHNULL : 0;
    }
    in_context(context_, [&] { index_rescan(scan_, scan_keys_, type_.length(), nullptr, 0); });
}

void KeySearch::scan(Row key, ItemPointerData skipped, Visitor visit)
{
    begin_scan(key);
    // Going backward comes to a row's newest version before those that an old snapshot keeps.
    const auto next = [&] { return index_getnext_slot(scan_, BackwardScanDirection, slot_); };
    while (in_context(context_, next)) {
        CHECK_FOR_INTERRUPTS();
        if (ItemPointerCompare(&slot_->tts_tid, &skipped) != 0 && !visit())
            break;
    }
    // This marks the dead entries that it met, which it can do only until their leaf is written.
    begin_scan(key);
}

void KeySearch::close()
{
    index_endscan(scan_);
    index_close(index_, NoLock);
}

} // namespace dt
