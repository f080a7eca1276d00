// What a dynamic table was declared to be.
#pragma once

#include "pg/scope.h"

namespace dt {

enum class RefreshMode { Auto, Incremental, Full };

enum class LagKind { Manual, Interval, Downstream };

struct Options {
    LagKind lag_kind = LagKind::Manual;
    int64 lag_microseconds = 0;
    RefreshMode refresh_mode = RefreshMode::Auto;
    Text warehouse = "serverless";
    bool scheduler_enabled = true;
    bool suspended = false;
    bool initialize_on_create = true;
    int max_data_extension_days = 14;
    std::optional<TimestampTz> schedule_start;
    Vector<Text> cluster_by;          // SQL expressions over the result's columns
    Vector<Setting> refresh_settings; // refresh_guc_<setting>
};

struct Definition {
    Oid relid = InvalidOid;
    Oid owner = InvalidOid;
    Text text = nullptr; // the query as it was typed
    // What the query runs under: TimeZone and the other formatting settings, and the search_path,
    // which ends in the extension's schema and pg_temp.
    Vector<Setting> settings;
    Options options;
};

// False, too, where the extension is not installed.
bool is_dynamic_table(Oid relid);

// The latest committed definition, or this transaction's own. Fails for any other relation.
Definition load_definition(Oid relid);

// A copy of the table's query: analysed, not rewritten, with its relations locked, and with one
// output for each live column of the table, in order. Fails with the cause if a source is gone.
Query *load_query(Oid relid);

} // namespace dt
