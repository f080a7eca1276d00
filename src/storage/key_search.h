// Finds a table's rows through its key index, under the active snapshot.
//
// A refresh asks for many keys in ascending order, and each has about one row. So it pays to search
// the last leaf again instead of descending from the root, and to prefetch the rows of keys that
// are announced ahead. That shortcut gives only a key's last index entry. Any others are left to an
// ordinary index scan, which also marks the dead ones.
#pragma once

#include "delta/delta.h"

namespace dt {

class KeySearch {
public:
    // Returns whether to go on.
    using Visitor = Callback<bool()>;

    // The keys have that type. The index must be a B-tree over such values, and the rows are put
    // into the slot. Everything lasts in the current memory context.
    KeySearch(Relation table, Relation index, const RowType &type, TupleTableSlot *slot);

    void announce(Row key);
    void find(Row key, Visitor visit);

    // Visits the rows of many keys in the order of the table's pages, as a bitmap scan does, so
    // that a page is not fetched again for each of its rows. It may ask for the keys twice.
    void find_all(Callback<void(RowVisitor)> keys, Callback<void()> visit);
    void close();

private:
    // What the index has for a key. With an invalid TID and no others, it has nothing.
    struct Match {
        ItemPointerData last;
        bool may_have_others;
    };

    struct Announced {
        Row key;
        Match match;
        Buffer buffer; // that held its row a moment ago, if one did
    };

    static constexpr size_t max_announced = 16;

    Announced &announced(size_t number) { return announced_[number % max_announced]; }
    void forget_stale_matches();
    Match take_match(Row key);
    Match search(Row key);
    std::optional<Match> search_leaf(Buffer leaf);
    void prefetch_row(Announced &next);
    bool fetch(ItemPointerData tid, bool &is_dead);
    void begin_scan(Row key);
    void scan(Row key, ItemPointerData skipped, Visitor visit);

    MemoryContext context_;
    Relation table_;
    Relation index_;
    RowType type_;
    TupleTableSlot *slot_;
    IndexScanDesc scan_;
    ScanKey scan_keys_;
    BTScanInsert leaf_key_;
    BlockNumber leaf_ = InvalidBlockNumber; // where the last search ended

    // A ring of those from the first up to the end. They hold for one command id.
    std::array<Announced, max_announced> announced_ = {};
    size_t first_ = 0;
    size_t end_ = 0;
    CommandId command_ = InvalidCommandId;
};

} // namespace dt
