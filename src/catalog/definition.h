// What a dynamic table was declared to be.
//
// The query's text is the source of truth. Binding resolves its names and types, and the result is
// stored as a rule (query.h), which refreshes run. QueryState says whether the two still agree.
#pragma once

#include "parser/lexer.h"
#include "pg/scope.h"

namespace dt {

enum class RefreshMode { Auto, Incremental, Full };

enum class LagKind { Manual, Interval, Downstream };

struct Options {
    // Of the query, cluster_by and frozen_where.
    parser::Dialect dialect = parser::Dialect::postgresql;
    LagKind lag_kind = LagKind::Manual;
    int64 lag_microseconds = 0;
    RefreshMode refresh_mode = RefreshMode::Auto;
    Text warehouse = "serverless";
    Text initialization_warehouse = nullptr; // for refreshes that recompute the table
    bool scheduler_enabled = true;
    bool suspended = false;
    bool initialize_on_create = true;
    int max_data_extension_days = 14;
    std::optional<TimestampTz> schedule_start;
    Vector<Text> cluster_by;          // SQL expressions over the result's columns
    Vector<Setting> refresh_settings; // refresh_guc_<setting>
    Vector<Setting> tags;
    Text frozen_where = nullptr;                // an SQL condition on the result's columns
    Text backfill_from = nullptr;               // a relation's name, quoted
    Text partition_by = nullptr;                // a column's name, not quoted
    std::optional<int64> partition_active_time; // in microseconds
    Text remote_table = nullptr;                // the name of an external table's foreign table
};

// A manual table is refreshed only on request, and never for the sake of its consumers.
inline bool is_manual(const Options &options)
{
    return options.lag_kind == LagKind::Manual || !options.scheduler_enabled;
}

// An entry of the column list that follows the table's name.
struct DeclaredColumn {
    Text name;
    Text type = nullptr; // as SQL; the query's output is cast to it
};

// evolution/rebind.h moves a table between these.
enum class QueryState {
    Valid,          // the rule holds what the text means
    NeedsRebinding, // the rule works, but a "*" in the text now stands for other columns
    Invalid,        // there is no rule, as after DROP ... CASCADE of a source
};

// What is remembered of a query once its rule is dropped. When the text is bound again, it must
// find the same tables and columns.
struct LastBinding {
    // The rule's query, deparsed. It is null if the rule went unnoticed, and empty if a name has
    // since passed to another source, so that only the text counts.
    Text sql = nullptr;
    Vector<Text> owners; // of the objects that it named: see trust/binding.h
};

// A relation that the query has followed through renames.
struct FollowedRelation {
    int mention;                          // which of the relations in the stated text, from 0
    Vector<const RangeVar *> later_names; // from the oldest
    bool has_namesake = false; // the stated name went on to find another on the search path
};

struct FollowedColumn {
    int mention;
    Vector<Text> names; // the stated one, and then the later ones
};

// See evolution/followed_names.h.
struct FollowedNames {
    Text stated_text = nullptr; // null while the text needs no edit
    Vector<FollowedRelation> relations;
    Vector<FollowedColumn> columns;
};

struct Definition {
    Oid relid = InvalidOid;
    Oid owner = InvalidOid;
    Text text = nullptr; // the query as it was typed, but for renamed sources
    FollowedNames followed;
    Vector<DeclaredColumn> columns;
    // From RENAME COLUMN, for columns past the declared ones: each output's name, and its column's.
    Vector<Setting> renamed_columns;
    std::optional<TimestampTz> unfrozen_at; // of the last UNFREEZE, if that may still matter
    QueryState state = QueryState::Valid;
    LastBinding last_binding; // meaningful only while the state is Invalid
    // The other roles whose code may run as the owner: see trust/trust.h. It is absent while CREATE
    // or ALTER is setting the query, and in a definition from release 0.1 until that is converted.
    std::optional<Vector<Text>> code_owners;
    // What the query runs under: TimeZone and the other formatting settings, and the search_path,
    // which ends in the extension's schema and pg_temp.
    Vector<Setting> settings;
    Options options;
};

// The query as it was typed.
inline Text stated_text(const Definition &definition)
{
    return definition.followed.stated_text ? definition.followed.stated_text : definition.text;
}

// False, too, where the extension is not installed.
bool is_dynamic_table(Oid relid);

// The latest committed definition, or this transaction's own. Fails for any other relation.
Definition load_definition(Oid relid);

// The same, or nothing. For callers that hold no lock on the table.
std::optional<Definition> find_definition(Oid relid);

[[noreturn]] void reject_as_not_dynamic(Oid relid);

// Every dynamic table of this database, in OID order. It locks none of them.
Vector<Oid> list_dynamic_tables();

// Keeps others from changing the definition or its grants until this transaction ends. It waits for
// no reader and no refresh.
void lock_definition(Oid relid);

// Writes the catalog and the guard trigger, and invalidates the table's relcache entry. The table
// is dynamic from then on. The caller holds lock_definition().
void save_definition(const Definition &definition);

// Locks, loads, changes and saves.
void update_definition(Oid relid, Callback<void(Definition &)> change);

// Removes a table from the catalog, with its grants.
void forget_definition(Oid relid);

// Reading a table is an error until it is filled. Its first refresh must say so before it reads or
// writes the table. Cheap when nothing changes; otherwise it takes ShareUpdateExclusiveLock.
void set_filled(Oid relid, bool filled);
bool is_filled(Oid relid);

} // namespace dt
