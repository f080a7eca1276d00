// How the rows that refreshes leave alone follow the definition and the clock. The caller runs
// under the definition's settings, and has locked out refreshes.
#pragma once

#include "frozen/marker.h"

namespace dt::frozen {

// Whether the regions grow as time passes.
bool follows_clock(const Definition &definition);

// Makes the regions what the definition says for that time, unless that would shrink one.
void advance_regions(const Definition &definition, TimestampTz time);

// Has the next build take in the inactive partitions.
void reactivate_partitions(Oid relid);

// Has the plan leave out all the rows that are held now, which is possible only at a build. Returns
// whether that outdates the table's program.
bool replan_without_held_rows(Oid relid);

// The query that is to be planned, or null if it is this one.
Query *query_to_plan(Oid relid, const Query *query);

// The rows that refreshes keep up to date, or null for all.
Condition live_rows(Oid relid);

} // namespace dt::frozen
