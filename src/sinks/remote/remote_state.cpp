// Queries the remote server's catalogs about a remote table.
#include "sinks/remote/remote_state.h"

#include "pg/spi.h"
#include "sinks/remote/remote_sql.h"

namespace dt::remote {
namespace {

Text remote_regclass(Oid remote)
{
    return format("{}::regclass::oid", quote_literal_cstr(remote_name(remote)));
}

// The options of the server and the user mapping may hold a password, so the stamp has the xmin of
// their catalog rows instead.
Text local_stamp(Oid remote)
{
    const UserMapping *mapping = GetUserMapping(GetUserId(), GetForeignTable(remote)->serverid);
    const Vector<ResultRow> versions = catalog_query(
        "SELECT concat_ws(' ', s.xmin, m.xmin, t.xmin, ARRAY("
        "    SELECT attfdwoptions::text FROM pg_attribute"
        "    WHERE attrelid = $1 AND attfdwoptions IS NOT NULL ORDER BY attnum))"
        " FROM pg_foreign_table t JOIN pg_foreign_server s ON s.oid = t.ftserver, pg_user_mapping m"
        " WHERE t.ftrelid = $1 AND m.oid = $2",
        {remote, mapping->umid});
    return format("{} {} {}", PgStartTime, MyDatabaseId,
                  versions.empty() ? "" : versions[0].text(0));
}

} // namespace

// The stamp includes the time at which the remote statistics were reset, because a crash that the
// postmaster survives shows nowhere else.
RemoteState read_remote_state(Oid remote)
{
    const Vector<Text> parts = query_remotely(
        remote, format("WITH RECURSIVE tree (relid) AS (SELECT {} UNION ALL"
                       "    SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = relid) "
                       "SELECT unnest(ARRAY["
                       "    concat_ws(' ', pg_postmaster_start_time(), oid, {}),"
                       "    concat_ws(' ', pg_stat_get_bgwriter_stat_reset_time(), ("
                       "        SELECT sum(hashoid(pg_relation_filenode(relid))) FROM tree))]) "
                       "FROM pg_database WHERE datname = current_database()",
                       remote_regclass(remote), remote_regclass(remote)));
    return {parts[0], format("{} {} {}", parts[0], parts[1], local_stamp(remote))};
}

int64 remote_transaction_id(Oid remote)
{
    return pg_strtoint64(query_remotely(remote, "SELECT txid_current()::text")[0]);
}

bool sees_remote_transaction(Oid remote, int64 id)
{
    return !query_remotely(remote, format("SELECT '' WHERE txid_current() = {} OR "
                                          "txid_visible_in_snapshot({}, txid_current_snapshot())",
                                          id, id))
                .empty();
}

bool has_remote_rows(Oid remote)
{
    return !query_remotely(remote, format("SELECT '' FROM {} LIMIT 1", remote_name(remote)))
                .empty();
}

Vector<Text> find_remote_key(Oid remote, const Vector<Text> &columns)
{
    return query_remotely(
        remote,
        format("SELECT unnest(names) FROM ("
               "    SELECT names FROM pg_index, LATERAL (SELECT ARRAY("
               "        SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid"
               "        AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))) k (names)"
               "    WHERE indrelid = {} AND indisunique AND indisvalid"
               "      AND indpred IS NULL AND indexprs IS NULL AND names <@ ARRAY[{}]::text[]"
               "    ORDER BY indisprimary DESC, indexrelid LIMIT 1) best",
               remote_regclass(remote),
               join(columns.map([](Text name) -> Text { return quote_literal_cstr(name); }))));
}

bool can_replace_remote_rows(Oid remote, const Vector<Text> &columns)
{
    // Bit 3 of tgtype is DELETE.
    return !query_remotely(
                remote,
                format(
                    "SELECT '' FROM pg_class c WHERE oid = {} AND relkind IN ('r', 'p') AND NOT "
                    "relhasrules"
                    "  AND (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0"
                    "       AND NOT attisdropped) = {}"
                    "  AND NOT EXISTS (SELECT FROM pg_trigger WHERE (tgtype & 8 <> 0 OR NOT "
                    "tgisinternal)"
                    "      AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM "
                    "pg_partition_tree(c.oid))))",
                    remote_regclass(remote), columns.length()))
                .empty();
}

} // namespace dt::remote
