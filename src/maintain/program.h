// A dynamic table's plan, with what its refreshes have prepared. Each process keeps those in use.
#pragma once

#include "catalog/definition.h"
#include "plan/plan.h"
#include "rows/row.h"

namespace dt::maintain {

// One of a stage's statements, planned for inputs of about one size.
struct StatementKey {
    int stage;
    int purpose;
    uint64 variant;
    int magnitudes[2];

    bool operator==(const StatementKey &) const = default;
};

struct PreparedStatement {
    StatementKey key;
    MemoryContext context;
    PlannedStmt *planned;
    int64 planning_time;
};

// How the rows of a stage's change are laid out.
struct Shape {
    RowType type;
    TupleDesc desc = nullptr; // with the weight
};

struct Program {
    Oid relid;
    MemoryContext context;
    plan::Plan plan; // its full_reason covers REFRESH_MODE = FULL, and its fingerprint the settings
    Vector<Query *> levels; // of the query, for the check of privileges
    RowType result_type;

    // Whether the result itself is the table of the last stage, which is then a kept one.
    bool result_is_kept = false;

    bool holds_rows = false;           // the result has frozen rows or inactive partitions
    bool holds_more_with_time = false; // and their number grows with the clock
    bool is_partitioned = false;

    Vector<Shape> shapes; // by stage
    Vector<PreparedStatement> statements;
    std::optional<Oid> result_index; // once the result's indexes are known to be in order
    Vector<Oid> kept_tables;         // once they are known to be there
    bool is_stale = false;

    const plan::Stage *root() const { return plan.root(); }
    bool is_incremental() const { return !plan.assessment.full_reason; }

    // Whether the stage keeps its rows in a table other than the result.
    bool has_helper_table(const plan::Stage *stage) const
    {
        return stage->is_kept() && !(result_is_kept && stage == root());
    }
    bool has_helper_tables() const
    {
        return plan.stages.any([&](const plan::Stage *stage) { return has_helper_table(stage); });
    }

    // The columns of a kept stage's table, in order.
    const plan::Columns &kept_columns(const plan::Stage *stage) const;

    // The places of the columns by which a refresh finds the result's rows.
    Places result_keys() const;
    void forget_statements();
};

// The table's program, with all that it reads locked. It lasts until the transaction ends.
Program &program_for(const Definition &definition);

RowType row_type_of(const plan::Columns &columns);
Places places_of(const plan::Columns &part, const plan::Columns &whole);

} // namespace dt::maintain
