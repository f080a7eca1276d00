#include "maintain/indexes.h"

#include "pg/compat_rows.h"
#include "pg/relation.h"
#include "rows/locator.h"

namespace dt::maintain {
namespace {

// An index's name ends in this and a hash of its definition, and so a dump can bring it back.
constexpr std::string_view marker = "_refresh_";
constexpr size_t hash_digits = 8;

// In the transaction's memory.
Vector<Oid> *spent_indexes;

Text label_for(Text definition)
{
    return psprintf("%s%08x", marker.data() + 1,
                    hash_bytes(as<unsigned char>(definition), std::strlen(definition)));
}

Vector<Oid> result_indexes(Oid relid)
{
    Relation table = table_open(relid, AccessShareLock);
    const Vector<Oid> indexes = to_vector<Oid>(RelationGetIndexList(table));
    table_close(table, NoLock);
    return indexes.filter(is_result_index);
}

Oid ensure_index(Oid relid, Text columns)
{
    Text label = label_for(columns);
    for (Oid index : result_indexes(relid))
        if (std::strstr(get_rel_name(index), label) && get_index_isvalid(index))
            return index;
    return create_index(
        relid,
        ChooseRelationName(get_rel_name(relid), nullptr, label, get_rel_namespace(relid), false),
        format("({})", columns));
}

// Dropping an index keeps readers out until the commit, so it comes last.
void drop_spent_indexes(XactEvent event, void *)
{
    const Vector<Oid> *spent = spent_indexes;
    if (event != XACT_EVENT_PARALLEL_PRE_COMMIT)
        spent_indexes = nullptr;
    if (!spent || event != XACT_EVENT_PRE_COMMIT)
        return;
    PushActiveSnapshot(GetLatestSnapshot());
    for (Oid index : *spent) {
        const Oid table = IndexGetRelation(index, true);
        if (!OidIsValid(table) || !ConditionalLockRelationOid(table, AccessExclusiveLock) ||
            !relation_exists(index))
            continue;
        const ObjectAddress address = {RelationRelationId, index, 0};
        performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
        CommandCounterIncrement();
    }
    PopActiveSnapshot();
}

void set_spent(Oid index, bool is_spent)
{
    static bool registered;
    if (!std::exchange(registered, true))
        RegisterXactCallback(drop_spent_indexes, nullptr);
    in_context(TopTransactionContext, [&] {
        if (!spent_indexes)
            spent_indexes = make<Vector<Oid>>();
        spent_indexes->extract([&](Oid known) { return known == index; });
        if (is_spent)
            spent_indexes->push_back(index);
    });
}

} // namespace

Oid create_index(Oid table, Text name, Text definition)
{
    Text sql = format("CREATE INDEX {} ON {} {}", name ? quote_identifier(name) : "",
                      qualified_name(table), definition);
    const List *statements = raw_parser(sql, RAW_PARSE_DEFAULT);
    IndexStmt *statement = castNode(IndexStmt, as<RawStmt>(linitial(statements))->stmt);
    if (Text tablespace = get_tablespace_name(get_rel_tablespace(table)))
        statement->tableSpace = pstrdup(tablespace);
    const Oid index = define_index(table, transformIndexStmt(table, statement, sql));
    CommandCounterIncrement();
    return index;
}

void ensure_result_indexes(Program &program, const Definition &definition)
{
    if (program.result_index && !program.is_stale)
        return;
    const Places keys = program.result_keys();
    Oid locator = InvalidOid;
    Oid cluster = InvalidOid;
    // A kept result without keys is read whole, and so is one that is recomputed.
    if (program.is_incremental() && !(program.result_is_kept && keys.empty())) {
        const Vector<Text> names = quoted_column_names(program.relid);
        locator = ensure_index(program.relid, Locator(program.result_type, keys).definition(names));
    }
    if (const Vector<Text> &order = definition.options.cluster_by; !order.empty())
        cluster = ensure_index(program.relid,
                               join(order.map([](Text key) { return format("({}\n)", key); })));
    for (Oid index : result_indexes(program.relid))
        set_spent(index, index != locator && index != cluster);
    program.result_index = locator;
}

bool is_result_index(Oid index)
{
    Text name = get_rel_name(index);
    const std::string_view text = name ? name : "";
    const size_t start = text.rfind(marker);
    return start != std::string_view::npos &&
           std::strspn(name + start + marker.size(), "0123456789abcdef") >= hash_digits &&
           !OidIsValid(get_index_constraint(index));
}

} // namespace dt::maintain
