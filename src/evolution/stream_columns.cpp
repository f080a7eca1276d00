// Applies a change of a table's columns to each of its streams.
#include "evolution/stream_columns.h"

#include "capture/trigger.h"
#include "catalog/graph.h"
#include "evolution/readers.h"
#include "evolution/stream_conversion.h"
#include "pg/relation.h"
#include "pg/utility.h"
#include "streams/rows.h"

namespace dt {
namespace {

using Columns = Vector<FormData_pg_attribute>;

// The number of the relation's columns, including dropped ones.
int column_count(Oid relid)
{
    HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
    return tuple ? as<FormData_pg_class>(GETSTRUCT(tuple))->relnatts : 0;
}

// The relation's column with that number, or null if it has been dropped.
const FormData_pg_attribute *find_column(Oid relid, AttrNumber number)
{
    HeapTuple tuple = SearchSysCacheCopyAttNum(relid, number);
    return tuple ? as<FormData_pg_attribute>(GETSTRUCT(tuple)) : nullptr;
}

// Locks and returns the table's streams, except any whose columns the user has altered, and any
// that has no offset.
Vector<Oid> lock_streams(Oid relid)
{
    return streams_in_family(relid).filter([](Oid stream) {
        LockRelationOid(stream, AccessExclusiveLock);
        lock_offsets(stream);
        const StreamOffsets offsets = load_stream_offsets(stream);
        return is_stream(stream) && offsets.exists() &&
               data_columns(stream).size() == offsets.main.source.columns.size();
    });
}

AlterTableCmd *make_step(AlterTableType type, Text name, void *definition = nullptr)
{
    AlterTableCmd *step = makeNode(AlterTableCmd);
    step->subtype = type;
    step->name = name ? pstrdup(name) : nullptr;
    step->def = as_node(definition);
    return step;
}

ColumnDef *definition_of(const FormData_pg_attribute &column)
{
    return makeColumnDef(NameStr(column.attname), column.atttypid, column.atttypmod,
                         column.attcollation);
}

void alter_stream_columns(Oid stream, List *steps)
{
    AlterTableStmt *statement = makeNode(AlterTableStmt);
    statement->objtype = OBJECT_FOREIGN_TABLE;
    statement->relation = range_var_of(stream);
    statement->cmds = steps;
    const Utility utility = {
        .source = "", .context = PROCESS_UTILITY_SUBCOMMAND, .destination = None_Receiver};
    with_extension_rights([&] { utility.with_statement(statement).run_stock(); });
    CommandCounterIncrement();
}

void drop_column(Oid stream, AttrNumber column, DropBehavior behavior)
{
    check_stream_not_in_use(stream);
    const ObjectAddress address = {RelationRelationId, stream, column};
    performDeletion(&address, behavior, 0);
    CommandCounterIncrement();
}

// The value that all the table's rows got in a new column, unless each may have got its own, or the
// statement has since replaced the default that gave it.
std::optional<NullableDatum> initial_value(Oid relid, Text name, const ColumnChange &change)
{
    Relation table = table_open(relid, NoLock);
    const AttrNumber number = get_attnum(relid, name);
    const FormData_pg_attribute column = *TupleDescAttr(RelationGetDescr(table), number - 1);
    std::optional<NullableDatum> initial = NullableDatum{0, true};
    if (column.atthasmissing) {
        const Datum value = getmissingattr(RelationGetDescr(table), number, &initial->isnull);
        initial->value = datumCopy(value, column.attbyval, column.attlen);
    } else if (contains_text(change.with_new_default, name)) {
        initial.reset();
    } else if (Node *value = build_column_default(table, number)) {
        // A rewrite of the table leaves no missing value.
        value = eval_const_expressions(nullptr, value);
        if (IsA(value, Const))
            initial = {as<Const>(value)->constvalue, as<Const>(value)->constisnull};
        else
            initial.reset();
    }
    table_close(table, NoLock);
    return initial;
}

void add_column(Oid stream, const FormData_pg_attribute &column, NullableDatum initial)
{
    List *steps = list_of(make_step(AT_AddColumn, nullptr, definition_of(column)));
    if (!initial.isnull) {
        AlterTableCmd *value =
            make_step(AT_CookedColumnDefault, nullptr,
                      makeConst(column.atttypid, column.atttypmod, column.attcollation,
                                column.attlen, initial.value, false, column.attbyval));
        value->num = static_cast<int16>(column_count(stream) + 1);
        steps = lappend(steps, value);
    }
    alter_stream_columns(stream, steps);
}

// Returns null, or why the column could not be added, as a phrase to follow "because".
Text add_stream_column(Oid stream, const FormData_pg_attribute &column, const ColumnChange &change)
{
    const Pending pending = measure_stream(stream);
    if (pending.stale)
        return nullptr;
    StreamOffsets offsets = open_stream_offsets(stream);
    Source &source = offsets.main.source;
    if (pg_class_aclcheck(source.relid, relation_owner(stream), ACL_SELECT) != ACLCHECK_OK)
        return "its owner may not read it";
    Text name = NameStr(column.attname);
    if (get_attnum(stream, name))
        return "it has one of that name";

    // The rows of a new leaf are read from the table, which has their values.
    int64 logged = 0;
    StreamOffsets known = offsets;
    known.leaves.extract([&](const Leaf &leaf) { return !offsets.offset_in(leaf.relid); });
    with_latest_changes([&] { measure_unread(known, logged); });
    std::optional<NullableDatum> initial = NullableDatum{0, true};
    if (logged > 0)
        initial = initial_value(offsets.leaves.empty() ? source.relid : offsets.leaves[0].relid,
                                name, change);
    if (!initial)
        return "its unread changes have no values for it";

    for (const Leaf &leaf : offsets.leaves)
        capture_new_column(leaf.relid, get_attnum(leaf.relid, name));
    source.columns.push_back(column.attnum);
    store_offset(offsets.main);
    add_column(stream, column, *initial);
    interrupt_read(stream);
    return nullptr;
}

// One stream, through one change of its source's columns.
class StreamEvolution {
public:
    StreamEvolution(Oid stream, const ColumnChange &change)
        : stream_(stream), change_(change), source_(load_stream_offsets(stream).main.source),
          source_columns_(column_count(source_.relid)), retyped_(source_.columns.size(), nullptr)
    {
        for (const Retyping &retyping : change.retyped)
            if (const int place =
                    source_.columns.index_of(get_attnum(source_.relid, retyping.column));
                place >= 0)
                retyped_[place] = retyping.column;
        if (retyped_.all([](Text name) { return !name; }))
            return;
        stale_ = measure_stream(stream).stale;
        if (!stale_)
            conversion_ = make<Conversion>(stream, change);
    }

    void finish()
    {
        update_old_columns();
        const Vector<AttrNumber> known = load_stream_offsets(stream_).main.source.columns;
        for (const FormData_pg_attribute &column : live_columns(source_.relid)) {
            if (column.attnum <= source_columns_ || !is_stored(column) ||
                known.contains(column.attnum))
                continue;
            if (Text reason = add_stream_column(stream_, column, change_))
                ereport(NOTICE,
                        errmsg("stream \"%s\" does not get column \"%s\" because %s",
                               get_rel_name(stream_), NameStr(column.attname), reason),
                        errhint("Consume the stream, and then replace it."));
        }
    }

private:
    // What has become of the source's column that the stream has in that place, or null.
    const FormData_pg_attribute *successor(int place) const
    {
        const bool may_have_moved = retyped_[place] && change_.is_redefinition;
        return find_column(source_.relid, may_have_moved
                                              ? get_attnum(source_.relid, retyped_[place])
                                              : source_.columns[place]);
    }

    // A stale stream is updated too, so that it doesn't keep the old type from being dropped.
    void update_old_columns()
    {
        const Columns columns = data_columns(stream_);
        LogOffset offset = load_stream_offsets(stream_).main;
        offset.source.columns.clear();
        Vector<int> staying;
        for (int place = 0; place < columns.length(); place++) {
            if (const FormData_pg_attribute *column = successor(place)) {
                staying.push_back(place);
                offset.source.columns.push_back(column->attnum);
            } else {
                drop_column(stream_, columns[place].attnum, change_.behavior);
            }
        }
        if (!conversion_ && !stale_ && offset.source.columns == source_.columns)
            return;

        retype(columns, staying.filter([&](int place) { return retyped_[place]; }));
        offset.lost = stale_ ? stale_ : offset.lost;
        store_offset(offset);
        interrupt_read(stream_);
        if (!conversion_)
            return;
        for (const Leaf &leaf : open_stream_offsets(stream_).leaves)
            for (AttrNumber column : leaf.columns)
                if (!find_capture(leaf.relid).columns.contains(column))
                    capture_new_column(leaf.relid, column);
        conversion_->finish(staying);
    }

    // The views and dynamic tables that read the stream take the new types too.
    void retype(const Columns &columns, const Vector<int> &places) const
    {
        List *steps = NIL;
        Vector<Text> names;
        for (int place : places) {
            const FormData_pg_attribute &old = columns[place];
            const FormData_pg_attribute &wanted = *successor(place);
            Text name = NameStr(old.attname);
            // The converted changes all have a value of their own.
            if (old.atthasdef)
                steps = lappend(steps, make_step(AT_ColumnDefault, name));
            if (old.atttypid == wanted.atttypid && old.atttypmod == wanted.atttypmod &&
                old.attcollation == wanted.attcollation)
                continue;
            steps = lappend(steps, make_step(AT_AlterColumnType, name, definition_of(wanted)));
            names.push_back(name);
        }
        if (!steps)
            return;
        Readers readers;
        readers.unbind_readers_of(stream_, names);
        alter_stream_columns(stream_, steps);
        report(readers.rebind_those_that_fit());
    }

    Oid stream_;
    const ColumnChange &change_;
    Source source_;        // before the change
    int source_columns_;   // how many it had, dropped ones too
    Vector<Text> retyped_; // for each of the stream's columns, its name if it is retyped
    Text stale_ = nullptr;
    Conversion *conversion_ = nullptr;
};

} // namespace

Vector<Oid> streams_in_family(Oid relid)
{
    return streams_on(family_of(relid));
}

void changing_columns(const ColumnChange &change, Callback<void()> alter)
{
    const Vector<StreamEvolution *> streams = lock_streams(change.relid).map([&](Oid stream) {
        return make<StreamEvolution>(stream, change);
    });
    alter();
    CommandCounterIncrement();
    for (StreamEvolution *stream : streams)
        stream->finish();
}

void renaming_column(Oid relid, Text new_name, Callback<void()> rename)
{
    const Vector<Oid> streams = lock_streams(relid);
    rename();
    CommandCounterIncrement();
    for (Oid stream : streams) {
        const Source source = load_stream_offsets(stream).main.source;
        const int place = source.columns.index_of(get_attnum(source.relid, new_name));
        if (place < 0 || get_attnum(stream, new_name))
            continue;
        const Columns columns = data_columns(stream);
        with_extension_rights([&] {
            run_unchecked(format("ALTER FOREIGN TABLE {} RENAME {} TO {}", qualified_name(stream),
                                 quote_identifier(NameStr(columns[place].attname)),
                                 quote_identifier(new_name)));
        });
    }
}

void forget_dropped_columns()
{
    for (const LogOffset &unlocked : load_all_offsets()) {
        const Oid stream = unlocked.consumer;
        const Oid source = unlocked.source.relid;
        const auto is_dropped = [&](AttrNumber column) { return !find_column(source, column); };
        if (!is_stream(stream) || !relation_exists(source) ||
            !unlocked.source.columns.any(is_dropped))
            continue;
        LockRelationOid(stream, AccessExclusiveLock);
        lock_offsets(stream);
        LogOffset offset = load_stream_offsets(stream).main;
        if (offset.source.relid != source)
            continue;
        // The cascade has taken the stream's column too if it began at a type or a collation.
        offset.source.columns.extract(is_dropped);
        for (const FormData_pg_attribute &column : data_columns(stream))
            if (!get_attnum(source, NameStr(column.attname)))
                drop_column(stream, column.attnum, DROP_CASCADE);
        store_offset(offset);
        interrupt_read(stream);
    }
}

} // namespace dt
