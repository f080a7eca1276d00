// A row of the table "builds", and AUTO's choice between a change and a recomputation.
#pragma once

#include "pg/text.h"

namespace dt {

struct BuildRecord {
    Oid relid;
    uint64 fingerprint = 0;
    bool is_kept = false;
    bool was_for_cost = false;
    double input_bytes = 0;
    double recompute_cost = 0;
    double change_cost = 0;
    ItemPointerData location = {}; // invalid if the table has never been built

    bool exists() const { return location.ip_posid != InvalidOffsetNumber; }
};

BuildRecord load_build_record(Oid relid);
void save_build_record(const BuildRecord &record);
void forget_build_record(Oid relid);

// Of the relations and their partitions.
double stored_bytes(const Vector<Oid> &relations);

// Why it is cheaper to recompute than to apply this many changes, or null.
Text why_recompute(const BuildRecord &record, int64 changes, int stages, const Vector<Oid> &inputs);

// Returns whether the record has changed.
bool learn_change_cost(BuildRecord &record, int64 changes, int64 microseconds);

} // namespace dt
