#include "streams/source_ddl.h"

#include "commands/context.h"
#include "pg/relation.h"
#include "streams/reading.h"

namespace dt {
namespace {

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
    const Vector<FormData_pg_attribute> columns = live_columns(stream);
    if (columns.size() != source.columns.size() + std::size(metadata_columns))
        return;

    const Vector<AttrNumber> before = source.columns;
    for (AttrNumber column :
         source.columns.extract([&](AttrNumber one) { return is_dropped(source.relid, one); }))
        drop_column(stream, columns[before.index_of(column)].attnum, behavior);
    if (source.columns == before)
        return;
    for (const Leaf &leaf : offset.leaves)
        if (const int index = cursor.leaves.index_of(leaf.relid);
            index >= 0 && cursor.shapes[index])
            cursor.shapes[index] = leaf_shape(leaf_of(source, leaf.relid));
    store_cursor(cursor);
    forget_reading(stream);
}

} // namespace

void follow_stream_sources(const Utility &utility, Proceed proceed)
{
    const auto *statement = utility.statement_if<AlterTableStmt>(T_AlterTableStmt);
    const Vector<AlterTableCmd *> drops =
        to_vector<AlterTableCmd>(statement ? statement->cmds : NIL)
            .filter([](const AlterTableCmd *step) { return step->subtype == AT_DropColumn; });
    if (drops.empty() || XactReadOnly || IsInParallelMode() || !has_extension())
        return proceed(utility);

    const Oid relid = AlterTableLookupRelation(copy_node(statement), NoLock);
    const Vector<Oid> streams = OidIsValid(relid) ? lock_streams_on(relid) : Vector<Oid>();
    proceed(utility);
    CommandCounterIncrement();
    const bool cascades =
        drops.all([](const AlterTableCmd *step) { return step->behavior == DROP_CASCADE; });
    for (Oid stream : streams)
        narrow_stream(stream, cascades ? DROP_CASCADE : DROP_RESTRICT);
}

} // namespace dt
