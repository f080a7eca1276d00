#include "capture/movement.h"

#include "capture/leaf.h"
#include "pg/list.h"
#include "pg/trigger.h"

namespace dt {
namespace {

struct Departure {
    TransactionId xid = InvalidTransactionId;
    CommandId command = InvalidCommandId;
    Oid leaf = InvalidOid;
};

// The move that is under way at each depth of triggers, since users' triggers may run statements
// between its halves. In TopMemoryContext.
Vector<Departure> departures;

HTAB *unfinished_moves = nullptr; // in TopTransactionContext

Departure &current_departure()
{
    const int depth = trigger_depth();
    while (departures.length() <= depth)
        in_context(TopMemoryContext, [] { departures.push_back({}); });
    return departures[depth];
}

bool is_under_way(const Departure &departure)
{
    return OidIsValid(departure.leaf);
}

// Null for a table of another access method.
HeapTupleHeader header_of(TupleTableSlot *row)
{
    const HeapTupleData *tuple =
        TTS_IS_BUFFERTUPLE(row) ? as<HeapTupleTableSlot>(row)->tuple : nullptr;
    return tuple ? tuple->t_data : nullptr;
}

std::optional<Move> move_of(Relation leaf, TupleTableSlot *deleted)
{
    HeapTupleHeader header = header_of(deleted);
    if (!header || !HeapTupleHeaderIndicatesMovedPartitions(header))
        return std::nullopt;
    return Move{RelationGetRelid(leaf), itemptr_encode(&deleted->tts_tid)};
}

void create_unfinished_moves()
{
    static MemoryContextCallback on_end = {[](void *) { unfinished_moves = nullptr; }};
    HASHCTL control{.keysize = sizeof(Move), .entrysize = sizeof(Move)};
    control.hcxt = TopTransactionContext;
    unfinished_moves = hash_create("dynamic_table unfinished moves", 8, &control,
                                   HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    MemoryContextRegisterResetCallback(TopTransactionContext, &on_end);
}

// Returns whether the move was unfinished.
bool forget_move(Move move)
{
    return unfinished_moves && hash_search(unfinished_moves, &move, HASH_REMOVE, nullptr);
}

} // namespace

std::optional<Move> begin_move(Relation leaf, TupleTableSlot *row)
{
    const std::optional<Move> move = move_of(leaf, row);
    if (!move)
        return std::nullopt;
    if (!unfinished_moves)
        create_unfinished_moves();
    hash_search(unfinished_moves, &*move, HASH_ENTER, nullptr);
    return move;
}

void finish_move(Move move)
{
    forget_move(move);
}

void note_deleted_row(Relation leaf, TupleTableSlot *row)
{
    if (const std::optional<Move> move = move_of(leaf, row); move && !forget_move(*move))
        current_departure() = {GetCurrentTransactionId(), HeapTupleHeaderGetCmax(header_of(row)),
                               RelationGetRelid(leaf)};
}

int levels_moved(Relation leaf, TupleTableSlot *row)
{
    if (!leaf->rd_rel->relispartition || !departures.any(is_under_way))
        return 0;
    const Departure departure = std::exchange(current_departure(), {});
    HeapTupleHeader header = header_of(row);
    if (!header || HeapTupleHeaderGetRawXmin(header) != departure.xid ||
        HeapTupleHeaderGetCmin(header) != departure.command)
        return 0;
    const Vector<Oid> before = lineage_of(departure.leaf);
    const Vector<Oid> after = lineage_of(RelationGetRelid(leaf));
    const Oid *common = std::ranges::find_first_of(after, before);
    return common == after.end() ? 0 : static_cast<int>(common - after.begin());
}

} // namespace dt
