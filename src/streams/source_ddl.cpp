#include "streams/source_ddl.h"

#include "capture/trigger.h"
#include "catalog/grants.h"
#include "commands/context.h"
#include "pg/relation.h"
#include "streams/reading.h"

namespace dt {
namespace {

bool may_have_streams()
{
    return !XactReadOnly && !IsInParallelMode() && has_extension();
}

// Dropped ones too.
int column_count(Oid relid)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
    return tuple ? as<FormData_pg_class>(GETSTRUCT(tuple))->relnatts : 0;
}

// Those on the table or its partitions. A reader locks a stream before its source, and so do we.
Vector<Oid> lock_streams_on(Oid relid)
{
    const Vector<Oid> family = to_vector<Oid>(find_all_inheritors(relid, NoLock, nullptr));
    Vector<Oid> streams;
    for (const Cursor &cursor : load_all_cursors())
        if (family.contains(cursor.source.relid) && is_stream(cursor.consumer))
            streams.push_back(cursor.consumer);
    for (Oid stream : streams) {
        LockRelationOid(stream, AccessExclusiveLock);
        lock_cursors(stream);
    }
    return streams.filter(is_stream);
}

// None unless they are still the source's columns, in order, and the metadata.
Vector<FormData_pg_attribute> matching_columns(Oid stream, const Source &source)
{
    const Vector<FormData_pg_attribute> columns = stream_columns(stream);
    return columns.size() == source.columns.size() + std::size(metadata_columns)
               ? columns
               : Vector<FormData_pg_attribute>();
}

// Lets the cursor go on with the columns that its source now has.
void reshape_cursor(Cursor &cursor, const Vector<Leaf> &leaves)
{
    for (const Leaf &leaf : leaves)
        if (const int index = cursor.leaves.index_of(leaf.relid);
            index >= 0 && cursor.shapes[index])
            cursor.shapes[index] = leaf_shape(leaf_of(cursor.source, leaf.relid));
}

bool is_dropped(Oid relid, AttrNumber column)
{
    Relation table = table_open(relid, NoLock);
    const bool dropped = TupleDescAttr(RelationGetDescr(table), column - 1)->attisdropped;
    table_close(table, NoLock);
    return dropped;
}

void drop_column(Oid stream, AttrNumber column, DropBehavior behavior)
{
    Relation relation = relation_open(stream, NoLock);
    CheckTableNotInUse(relation, "ALTER TABLE");
    relation_close(relation, NoLock);
    const ObjectAddress address = {RelationRelationId, stream, column};
    performDeletion(&address, behavior, 0);
    CommandCounterIncrement();
}

// Whatever else the statement did to the other columns has left a gap in the log.
void narrow_stream(Oid stream, DropBehavior behavior)
{
    const Offset offset = load_offset(stream);
    if (offset.stale)
        return;
    Cursor cursor = load_cursors(stream)[0];
    Source &source = cursor.source;
    const Vector<FormData_pg_attribute> columns = matching_columns(stream, source);
    if (columns.empty())
        return;

    const Vector<AttrNumber> before = source.columns;
    for (AttrNumber column :
         source.columns.extract([&](AttrNumber one) { return is_dropped(source.relid, one); }))
        drop_column(stream, columns[before.index_of(column)].attnum, behavior);
    if (source.columns == before)
        return;
    reshape_cursor(cursor, offset.leaves);
    store_cursor(cursor);
    forget_reading(stream);
}

// The value that all the leaf's rows got in a new column, unless each may have got its own.
std::optional<NullableDatum> initial_value(Oid leaf, Text name)
{
    Relation table = table_open(leaf, NoLock);
    const AttrNumber number = get_attnum(leaf, name);
    const FormData_pg_attribute column = *TupleDescAttr(RelationGetDescr(table), number - 1);
    std::optional<NullableDatum> initial = NullableDatum{0, true};
    if (column.atthasmissing) {
        const Datum value = getmissingattr(RelationGetDescr(table), number, &initial->isnull);
        initial->value = datumCopy(value, column.attbyval, column.attlen);
    } else if (build_column_default(table, number)) {
        initial.reset();
    }
    table_close(table, NoLock);
    return initial;
}

void add_column(Oid stream, const FormData_pg_attribute &column, NullableDatum initial)
{
    AlterTableCmd *addition = makeNode(AlterTableCmd);
    addition->subtype = AT_AddColumn;
    addition->def = as_node(makeColumnDef(NameStr(column.attname), column.atttypid,
                                          column.atttypmod, column.attcollation));
    AlterTableStmt *statement = makeNode(AlterTableStmt);
    statement->objtype = OBJECT_FOREIGN_TABLE;
    statement->relation = range_var_of(stream);
    statement->cmds = lappend(NIL, addition);
    if (!initial.isnull) {
        AlterTableCmd *value = makeNode(AlterTableCmd);
        value->subtype = AT_CookedColumnDefault;
        value->num = static_cast<int16>(column_count(stream) + 1);
        value->def = as_node(makeConst(column.atttypid, column.atttypmod, column.attcollation,
                                       column.attlen, initial.value, false, column.attbyval));
        statement->cmds = lappend(statement->cmds, value);
    }
    const Utility utility = {
        .source = "", .context = PROCESS_UTILITY_SUBCOMMAND, .destination = None_Receiver};
    with_extension_rights([&] { utility.with_statement(statement).run_stock(); });
    CommandCounterIncrement();
}

// Returns why it could not, to follow "because".
Text widen_stream(Oid stream, const FormData_pg_attribute &column)
{
    const Pending pending = measure_stream(stream);
    if (pending.stale)
        return nullptr;
    const Offset offset = load_offset(stream);
    Cursor cursor = load_cursors(stream)[0];
    if (pg_class_aclcheck(cursor.source.relid, relation_owner(stream), ACL_SELECT) != ACLCHECK_OK)
        return "its owner may not read it";
    Text name = NameStr(column.attname);
    if (get_attnum(stream, name))
        return "it has one of that name";

    std::optional<NullableDatum> initial = NullableDatum{0, true};
    if (pending.changes > 0 && !offset.cursor.leaves.empty())
        initial = initial_value(offset.cursor.leaves[0], name);
    if (!initial)
        return "its unread changes have no values for it";
    for (const Leaf &leaf : offset.leaves)
        capture_new_column(leaf.relid, get_attnum(leaf.relid, name));
    cursor.source.columns.push_back(column.attnum);
    reshape_cursor(cursor, offset.leaves);
    store_cursor(cursor);
    add_column(stream, column, *initial);
    forget_reading(stream);
    return nullptr;
}

void follow_alteration(const AlterTableStmt *statement, Callback<void()> alter)
{
    const Vector<AlterTableCmd *> steps = to_vector<AlterTableCmd>(statement->cmds);
    const Vector<AlterTableCmd *> drops =
        steps.filter([](const AlterTableCmd *step) { return step->subtype == AT_DropColumn; });
    const bool adds =
        steps.any([](const AlterTableCmd *step) { return step->subtype == AT_AddColumn; });
    const Oid relid = (adds || !drops.empty()) && may_have_streams()
                          ? AlterTableLookupRelation(copy_node(statement), NoLock)
                          : InvalidOid;
    if (!OidIsValid(relid))
        return alter();

    const bool cascades =
        drops.all([](const AlterTableCmd *step) { return step->behavior == DROP_CASCADE; });
    widening_streams(relid, [&] {
        const Vector<Oid> streams = lock_streams_on(relid);
        alter();
        CommandCounterIncrement();
        for (Oid stream : streams)
            narrow_stream(stream, cascades ? DROP_CASCADE : DROP_RESTRICT);
    });
}

void follow_rename(const RenameStmt *statement, Callback<void()> rename)
{
    const Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);
    const Vector<Oid> streams =
        OidIsValid(relid) && is_owner(relid) ? lock_streams_on(relid) : Vector<Oid>();
    rename();
    CommandCounterIncrement();
    for (Oid stream : streams)
        for (const Cursor &cursor : load_cursors(stream)) {
            const Source &source = cursor.source;
            const Vector<FormData_pg_attribute> columns = matching_columns(stream, source);
            const int index = source.columns.index_of(get_attnum(source.relid, statement->newname));
            if (index < 0 || columns.empty() || get_attnum(stream, statement->newname))
                continue;
            with_extension_rights([&] {
                run_unchecked(format("ALTER FOREIGN TABLE {} RENAME {} TO {}",
                                     qualified_name(stream),
                                     quote_identifier(NameStr(columns[index].attname)),
                                     quote_identifier(statement->newname)));
            });
        }
}

} // namespace

void widening_streams(Oid relid, Callback<void()> add_columns)
{
    struct Before {
        Oid stream;
        Oid source;
        int columns;
    };
    Vector<Before> streams;
    for (Oid stream : lock_streams_on(relid))
        for (const Cursor &cursor : load_cursors(stream))
            streams.push_back({stream, cursor.source.relid, column_count(cursor.source.relid)});
    add_columns();
    CommandCounterIncrement();

    for (const auto &[stream, source, columns] : streams)
        for (const FormData_pg_attribute &column : live_columns(source)) {
            if (column.attnum <= columns || !is_stored(column))
                continue;
            if (Text reason = widen_stream(stream, column))
                ereport(NOTICE,
                        errmsg("stream \"%s\" does not get column \"%s\" because %s",
                               get_rel_name(stream), NameStr(column.attname), reason),
                        errhint("Consume the stream, and then replace it."));
        }
}

void follow_stream_sources(const Utility &utility, Proceed proceed)
{
    const auto change = [&] { proceed(utility); };
    if (const auto *alter = utility.statement_if<AlterTableStmt>(T_AlterTableStmt))
        return follow_alteration(alter, change);
    if (const auto *rename = utility.statement_if<RenameStmt>(T_RenameStmt);
        rename && rename->renameType == OBJECT_COLUMN && may_have_streams())
        return follow_rename(rename, change);
    change();
}

} // namespace dt
