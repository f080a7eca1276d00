// Telling a row that an UPDATE moves to another partition from one that is inserted.
//
// PostgreSQL fires a delete trigger on the old partition and then an insert trigger on the new one.
// The deleted tuple is marked as moved, and the next insert of the same command is its other half.
// That half is missing if the new partition is not captured, or if a BEFORE trigger there skips the
// row. So the executor, which writes the halves one after the other, says which moves have both.
#pragma once

#include "pg/postgres.h"

namespace dt {

// A move, named by the row that it deleted.
struct Move {
    uint64 leaf;
    int64 tid;
};

// Call it as a row is deleted. Returns nothing unless the row is moving.
std::optional<Move> begin_move(Relation leaf, TupleTableSlot *row);

// Call it as the moved row is inserted into a captured leaf.
void finish_move(Move move);

// Call it from the row trigger, for each deleted row.
void note_deleted_row(Relation leaf, TupleTableSlot *row);

// Call it from the row trigger, for each inserted row. For a moved row, it returns how many levels
// above the leaf the lowest common ancestor of the two partitions is: 1 for a move between
// siblings. For any other row it returns 0.
int levels_moved(Relation leaf, TupleTableSlot *row);

} // namespace dt
