#include "streams/stream.h"

#include "capture/log.h"
#include "capture/writer.h"
#include "pg/relation.h"

namespace dt {
namespace {

StreamOptions options_from(const Properties &properties)
{
    StreamOptions options;
    for (const auto &[name, value] : properties)
        options.set({{name, value}, nullptr});
    return options;
}

Text source_dropped(Oid stream)
{
    return OidIsValid(get_relation_constraint_oid(stream, source_constraint, true))
               ? "it was restored from a dump, which holds no offsets"
               : "its source was dropped";
}

bool has_unread_entries(Oid leaf, const Position &position)
{
    bool found = false;
    with_latest_snapshot([&](Snapshot snapshot) {
        scan_unread(leaf, position, snapshot, [&](const LogEntry &) {
            found = true;
            return false;
        });
    });
    return found;
}

// An append-only stream misses nothing of a partition that has gone with no change unread.
void forget_lost_partitions(Offset &offset)
{
    Cursor &cursor = offset.cursor;
    if (std::ranges::includes(offset.leaves, cursor.leaves, {}, &Leaf::relid) ||
        !load_stream_options(cursor.consumer).append_only)
        return;
    const Vector<Oid> leaves = std::exchange(cursor.leaves, {});
    const Vector<uint64> shapes = std::exchange(cursor.shapes, {});
    for (size_t i = 0; i < leaves.size(); i++)
        if (get_rel_relispartition(leaves[i]) || has_unread_entries(leaves[i], cursor.position)) {
            cursor.leaves.push_back(leaves[i]);
            cursor.shapes.push_back(shapes[i]);
        }
}

} // namespace

void StreamOptions::set(const OptionValue &value)
{
    if (same_text(value.option.name, "append_only"))
        append_only = value.flag();
    else if (same_text(value.option.name, "show_initial_rows"))
        show_initial_rows = value.flag();
    else
        ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                errmsg("invalid option \"%s\" for a stream", value.option.name));
}

Properties StreamOptions::properties() const
{
    return {{"append_only", append_only ? "true" : "false"},
            {"show_initial_rows", show_initial_rows ? "true" : "false"}};
}

StreamOptions load_stream_options(Oid stream)
{
    return options_from(load_foreign_options(stream));
}

TupleDesc stream_row_type(const Source &source)
{
    TupleDesc row_type =
        CreateTemplateTupleDesc(source.columns.length() + std::size(metadata_columns));
    AttrNumber number = 0;
    Relation table = table_open(source.relid, NoLock);
    for (AttrNumber column : source.columns)
        TupleDescCopyEntry(row_type, ++number, RelationGetDescr(table), column);
    table_close(table, NoLock);
    for (const auto &[name, type] : metadata_columns)
        TupleDescInitEntry(row_type, ++number, name, type, -1, 0);
    return row_type;
}

Vector<FormData_pg_attribute> stream_columns(Oid stream)
{
    Vector<FormData_pg_attribute> columns = live_columns(stream);
    for (const auto &metadata : metadata_columns)
        columns.append(columns.extract([&](const FormData_pg_attribute &column) {
            return same_text(NameStr(column.attname), metadata.first);
        }));
    return columns;
}

Vector<NullableDatum> load_initial_values(Oid stream)
{
    Relation table = table_open(stream, NoLock);
    Vector<NullableDatum> values =
        stream_columns(stream).map([&](const FormData_pg_attribute &column) -> NullableDatum {
            const Node *value =
                column.atthasdef ? build_column_default(table, column.attnum) : nullptr;
            if (!value || !IsA(value, Const))
                return {0, true};
            return {as<Const>(value)->constvalue, as<Const>(value)->constisnull};
        });
    table_close(table, NoLock);
    return values;
}

bool has_row_type(Oid stream, TupleDesc row_type)
{
    int index = 0;
    const Vector<FormData_pg_attribute> columns = stream_columns(stream);
    return columns.length() == row_type->natts &&
           columns.all([&](const FormData_pg_attribute &column) {
               const Form_pg_attribute wanted = TupleDescAttr(row_type, index++);
               return column.atttypid == wanted->atttypid && column.atttypmod == wanted->atttypmod;
           });
}

Offset load_offset(Oid stream)
{
    const Vector<Cursor> cursors = load_cursors(stream);
    if (cursors.empty())
        return {.stale = source_dropped(stream)};
    const Source &source = cursors[0].source;
    LockRelationOid(source.relid, AccessShareLock);
    if (!relation_exists(source.relid))
        return {.stale = "its source was dropped"};
    Offset offset = {cursors[0], lock_leaves(source),
                     why_untrackable(source.relid, BOOTSTRAP_SUPERUSERID)};
    forget_lost_partitions(offset);
    return offset;
}

Pending measure_stream(Oid stream)
{
    flush_changes();
    Offset offset = load_offset(stream);
    if (offset.stale)
        return {offset.stale};

    // A table that is new to the stream would be counted by reading it all.
    Pending pending;
    for (const Leaf &leaf : offset.leaves.extract([&](const Leaf &one) {
             return !std::ranges::binary_search(offset.cursor.leaves, one.relid);
         })) {
        Relation table = table_open(leaf.relid, NoLock);
        pending.changes += estimate_rows(table);
        table_close(table, NoLock);
    }
    PushActiveSnapshot(GetLatestSnapshot());
    pending.stale = measure_leaves(offset.cursor, offset.leaves, pending.changes);
    PopActiveSnapshot();
    if (!pending.stale && !has_row_type(stream, stream_row_type(offset.cursor.source)))
        pending.stale = columns_differ;
    return pending;
}

void reject_as_stale(Oid stream, Text reason)
{
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("stream \"%s\" is stale because %s", get_rel_name(stream), reason),
            errhint("Start again with CREATE OR REPLACE STREAM. With SHOW_INITIAL_ROWS = true it "
                    "begins with the table's rows."));
}

void check_source_privileges(const Source &source, Oid role)
{
    if (pg_class_aclcheck(source.relid, role, ACL_SELECT) != ACLCHECK_OK &&
        (source.columns.empty() || !source.columns.all([&](AttrNumber column) {
            return pg_attribute_aclcheck(source.relid, column, role, ACL_SELECT) == ACLCHECK_OK;
        })))
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(source.relid));
    if (check_enable_rls(source.relid, role, true) == RLS_ENABLED)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to read the changes of table \"%s\"",
                       get_rel_name(source.relid)),
                errdetail("Its row-level security applies to role \"%s\", and a stream would show "
                          "every row.",
                          GetUserNameFromId(role, false)));
}

} // namespace dt

SQL_FUNCTION(dt_check_stream_options)
{
    if (const auto properties = dt::options_to_validate(fcinfo))
        dt::options_from(*properties);
    PG_RETURN_VOID();
}
