// One incremental refresh: each stage in turn works out its change from those of its inputs.
//
// Only the present rows of a stage can be read, so its table, if it keeps one, is mended before any
// later stage runs. Each rule has a file of its own.
#pragma once

#include "maintain/statement.h"
#include "plan/sql.h"
#include "rows/table.h"

namespace dt::maintain {

using plan::Columns;
using plan::Stage;

// Tells apart the statements of one stage.
enum Purpose { OwnRule, Inline, Refill, RefillAll };

class Update {
public:
    enum class Ending {
        Done,
        Damaged,  // a table turned out not to hold what it should
        TooLarge, // a join made too many rows
    };

    // The callback is asked now and then about the rows that a join has made.
    Update(Program &program, Callback<bool(int64 rows)> is_too_large);

    // Takes the number of changes that wait in each source. Unless it ends as Done, part of the
    // work is done, and the tables must be rebuilt.
    Ending run(const Vector<int64> &changes);

    const WriteCounts &result_counts() const { return result_counts_; }
    int64 largest_join() const { return largest_join_; }
    bool has_written() const { return has_written_; }

    // What the rules use.

    Program &program() const { return program_; }
    bool is_changed(const Stage *stage) const { return changes_[stage->number].size > 0; }

    // The stage's change, netted, in a list that statements know by name_of().
    const ChangeList &netted(const Stage *stage);
    static Text name_of(const Stage *stage) { return format("change_{}", stage->number); }

    // Sends these columns of the stage's change, perhaps not netted, to the sink.
    void read_change(const Stage *stage, const Columns &columns, ChangeSink sink);

    // The same in a sorter by the keys. The type is that of the columns, and must outlive it.
    ChangeSorter sorted_change(const Stage *stage, const Columns &columns, const RowType &type,
                               const Places &keys);

    // Sets the stage's change to the sum of what fill sends.
    void set_change(const Stage *stage, Callback<void(ChangeSink)> fill);

    // Runs a statement whose first column is a weight.
    void select_change(std::optional<StatementKey> key, Callback<Text(plan::Sql &)> write,
                       ChangeSink sink);
    void select(std::optional<StatementKey> key, Callback<Text(plan::Sql &)> write, RowSink sink);
    void publish(const ChangeList &list, Text name);

    // Opens a kept stage's table for body, whose writes become the stage's change.
    void mend(const Stage *stage, Callback<void(RowTable &)> body);

    // Writes a change that is sorted by the pairing columns.
    void write(ChangeSorter &change, const Places &pairing, RowTable &table);
    void report_damage() { is_damaged_ = true; }

    // Takes the rows that the running join has made so far, and may end it.
    void watch_join(int64 rows);

private:
    struct StageChange {
        ChangeList *list = nullptr; // none for a change that statements compute in line
        int64 size = 0;             // of the list, or of those that it is computed from
    };

    ChangeList *new_list(const Stage *stage);
    void publish(const Stage *stage);
    void run_stage(const Stage *stage, const Vector<int64> &changes);
    Text change_text(plan::Sql &sql, const Stage *stage);
    void write_result();

    Program &program_;
    Callback<bool(int64)> is_too_large_;
    MemoryContext context_;
    QueryEnvironment *environment_;
    Vector<StageChange> changes_;
    WriteCounts result_counts_;
    bool has_written_ = false;
    bool is_damaged_ = false;
    bool has_given_up_ = false;
    int64 largest_join_ = 0;
    int64 next_check_ = 1000;
};

// The rules.
void update_join(Update &update, const Stage *stage);
void update_comparison(Update &update, const Stage *stage);
void update_totals(Update &update, const Stage *stage);
void update_leaders(Update &update, const Stage *stage);
void update_redo(Update &update, const Stage *stage);
void update_copy(Update &update, const Stage *stage);

// Sets the change of a Clock, whose table save_clock() then brings up to date.
void read_clock(Update &update, const Stage *stage);
void save_clock(Update &update, const Stage *stage);

// The keys of a kept stage whose rows must be computed afresh.
class StaleKeys {
public:
    StaleKeys(Update &update, const Stage *stage, RowTable &table);

    // Takes a row of the table's type, of which only the keys matter. No key may come twice.
    void add(Row row);

    // Recomputes their rows, writes the difference, and releases the keys.
    void refill();

private:
    struct Group {
        uint64 null_keys; // a bit for each
        ChangeList *keys;
    };

    void read_rows(const Group &group, RowSink sink);

    Update &update_;
    const Stage *stage_;
    RowTable &table_;
    MemoryContext context_;
    Columns probes_;
    TupleDesc desc_ = nullptr;
    Row buffer_;
    Vector<Group> groups_;
    bool is_whole_ = false; // the whole table is to be recomputed
};

} // namespace dt::maintain
