// Sends a result's changes to its remote table, or compares all rows if that table is in doubt.
//
// postgres_fdw commits just before we do, so the remote table may have rows from a transaction that
// then aborted here. Each delivery is therefore counted twice: in a sequence, which no abort or
// crash sets back, and in a table. While the two agree, the remote table is as our last commit left
// it. A failover sets both back together, so RemoteState::stamp must be unchanged too.
#include "sinks/remote/delivery.h"

#include "capture/consumer.h"
#include "capture/tracking.h"
#include "engine/statements/statement.h"
#include "pg/extension_table.h"
#include "pg/relation.h"
#include "pg/utility.h"
#include "runtime/progress.h"
#include "sinks/frozen/marker.h"
#include "sinks/remote/remote_commit.h"
#include "sinks/remote/remote_state.h"
#include "sinks/remote/remote_table.h"
#include "sinks/remote/sender.h"
#include "storage/heap_table.h"

namespace dt::remote {
namespace {

Text counter_name(Oid relid)
{
    return format("deliveries_{}", relid);
}

// Finds or creates the table's sequence. It is a member of the extension, so dumps leave it out.
Oid ensure_counter(Oid relid)
{
    if (const Oid known = find_state_relation(counter_name(relid)))
        return known;
    with_extension_rights(
        [&] { run_unchecked(format("CREATE SEQUENCE {}.{}", state_schema, counter_name(relid))); });
    const ObjectAddress counter = {RelationRelationId, state_relation(counter_name(relid)), 0};
    const ObjectAddress extension = {ExtensionRelationId, get_extension_oid(extension_name, false),
                                     0};
    recordDependencyOn(&counter, &extension, DEPENDENCY_EXTENSION);
    CommandCounterIncrement();
    return counter.objectId;
}

bool is_in_step(Oid relid, Oid counter, const RemoteState &state)
{
    return !catalog_query("SELECT FROM dynamic_table_state.deliveries "
                          "WHERE relid = $1 AND number = pg_sequence_last_value($2) AND stamp = $3",
                          {relid, counter, state.stamp})
                .empty();
}

// Our remote transaction may have begun before we locked the table, and so before another session
// made the last delivery. It could then neither change nor compare those rows.
void check_sees_last_delivery(Oid relid, Oid remote, const RemoteState &state)
{
    for (const ResultRow &last : catalog_query("SELECT remote_xid FROM dynamic_table_state."
                                               "deliveries WHERE relid = $1 AND stamp = $2",
                                               {relid, state.stamp}))
        if (!sees_remote_transaction(remote, last.bigint(0)))
            ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                    errmsg("could not serialize access to the remote table of dynamic table \"%s\"",
                           get_rel_name(relid)),
                    errdetail("It was refreshed after this transaction first used its server."),
                    errhint("Retry the transaction."));
}

// nextval() would change what the session's lastval() gives.
void count_delivery(Oid relid, Oid counter, const RemoteState &state, int64 remote_xid)
{
    catalog_query(
        "INSERT INTO dynamic_table_state.deliveries "
        "VALUES ($1, setval($2, coalesce(pg_sequence_last_value($2), 0) + 1), $3, $4, $5)"
        " ON CONFLICT (relid) DO UPDATE SET (number, remote_identity, stamp, remote_xid) ="
        " (excluded.number, $3, $4, $5)",
        {relid, counter, state.identity, state.stamp, remote_xid});
    XLogFlush(XactLastRecEnd);
}

// The columns that say whether a row is held.
Places held_row_places(const Definition &definition)
{
    const Oid relid = definition.relid;
    Places places;
    if (frozen::needs_marker(definition.options))
        for (const Var *column :
             each<Var>(pull_var_clause(frozen::load_marker(relid).held_rows(), 0)))
            places.add(live_column_numbers(relid).index_of(column->varattno));
    return places;
}

void send_difference(Sender &sender, const RemoteRows &table, Oid remote, Oid relid)
{
    report_phase("comparing with the remote table");
    const auto difference = [&](DeltaVisitor visit) {
        table.read(visit, -1);
        engine::run_once(frozen::select_rows(relid, nullptr), false,
                         [&](Row row) { visit(row.from(1), 1); });
    };
    // Only the rows that could not be updated are left for the second try.
    if (!sender.send(difference) && !sender.send_without_updates(difference))
        ereport(ERROR, errcode(ERRCODE_FDW_ERROR),
                errmsg("could not delete rows through foreign table \"%s\"", get_rel_name(remote)),
                errhint("The remote table must have the types of dynamic table \"%s\", and no "
                        "trigger or policy that prevents deletes.",
                        get_rel_name(relid)));
}

} // namespace

bool deliver(const Definition &definition, const Places &key)
{
    const Oid relid = definition.relid;
    const Oid remote = require_remote_table(definition);
    const Oid counter = ensure_counter(relid);
    const Source result = {relid, live_column_numbers(relid)};
    track_source(result);
    finish_command();
    const Backlog backlog = measure_backlog(counter, {result});
    const RemoteState state = read_remote_state(remote);
    const bool can_follow = !backlog.gap && is_in_step(relid, counter, state);
    if (can_follow && backlog.changes[0] == 0)
        return false;

    report_phase("sending changes");
    check_sees_last_delivery(relid, remote, state);
    if (!can_follow || !fits_result(remote, relid))
        fit_remote_table(remote, relid);
    const RemoteRows table(remote, relid);
    Sender sender(table, key, held_row_places(definition));
    const auto logged_changes = [&](DeltaVisitor visit) {
        read_changes(counter, result, [&](const Datum *values, const bool *nulls, int weight) {
            visit({const_cast<Datum *>(values), const_cast<bool *>(nulls)}, weight);
        });
    };
    bool has_followed = false;
    with_neutral_settings([&] {
        has_followed = can_follow && sender.send(logged_changes);
        if (!has_followed)
            send_difference(sender, table, remote, relid);
    });
    hide_errors_of_remote_commit(relid);
    count_delivery(relid, counter, state, remote_transaction_id(remote));
    finish_command();
    mark_consumed(counter, {result});
    return !has_followed && sender.rows_sent() > 0;
}

void distrust_remote_table(Oid relid)
{
    catalog_query("UPDATE dynamic_table_state.deliveries SET number = 0 WHERE relid = $1", {relid});
}

void forget_deliveries(Oid relid)
{
    const ObjectAddress counter = {RelationRelationId, find_state_relation(counter_name(relid)), 0};
    if (!OidIsValid(counter.objectId))
        return;
    catalog_query("DELETE FROM dynamic_table_state.deliveries WHERE relid = $1", {relid});
    forget_consumer(counter.objectId);
    deleteDependencyRecordsForClass(RelationRelationId, counter.objectId, ExtensionRelationId,
                                    DEPENDENCY_EXTENSION);
    CommandCounterIncrement();
    performDeletion(&counter, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
    CommandCounterIncrement();
}

} // namespace dt::remote
