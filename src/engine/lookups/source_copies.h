// Indexed copies of the sources that lack an index, since we add none to a user's table.
//
// A copy holds the rows of one node, usually a scan or a filter of it, and so only the rows and
// columns that the query uses. It is no part of the plan's nodes or fingerprint: statements merely
// read it in the node's place while it exists. So it can come and go without a rebuild, as the
// source grows and as its indexes change.
#pragma once

#include "engine/compiled_plan.h"
#include "storage/state_store.h"

namespace dt::engine {

// Defines the setting.
void init_source_copies();

// Whether the tables hold so much that an index of ours is better than that many scans.
bool is_worth_indexing(const Vector<Oid> &tables, int scans = 1);

// Finds and locks the plan's copies, and drops any others. Every refresh that keeps its state
// tables must call it first, since a copy that missed one refresh would be wrong for ever.
void find_copies(CompiledPlan &compiled);

// The same for an exact read, which drops nothing and waits for nothing. Returns false if a copy is
// being dropped.
bool find_copies_to_read(CompiledPlan &compiled);

// Makes the copies of the operator's node that have become worth having, and returns whether it
// made any. The state tables below it must be up to date.
bool add_copies(CompiledPlan &compiled, const Operator &op);

// Makes the indexes on upstream dynamic tables that add_copies() would make in place of copies.
void add_upstream_indexes(CompiledPlan &compiled);

// The state table that has the node's rows, if any has.
std::optional<int> copy_number(const CompiledPlan &compiled, Rel rel);

// Applies the delta of the operator's node to its copy. Returns false if a row to be removed is not
// there.
bool update_copy(const CompiledPlan &compiled, const Operator &op, const Delta &delta);

// Drops all copies of a dynamic table, but for the first few.
void drop_copies(Oid relid, int kept = 0);

// Finds, drops and adds copies in a refresh that has no changes to apply.
void adjust_copies(CompiledPlan &compiled);

} // namespace dt::engine
