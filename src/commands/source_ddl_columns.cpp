#include "commands/source_ddl_columns.h"

#include "catalog/analysis.h"
#include "catalog/graph.h"
#include "catalog/query.h"
#include "commands/context.h"
#include "commands/reshape.h"
#include "commands/source_ddl_text.h"
#include "pg/relation.h"
#include "pg/tree.h"
#include "scheduler/status.h"

namespace dt {
namespace {

// The text's names are looked up afresh, and must not have come to mean something else.
void check_same_inputs(Oid table, const Vector<ColumnUse> &before)
{
    const Vector<ColumnUse> after = columns_used(table);
    auto was_read = [&](const ColumnUse &use) {
        return before.any([&](const ColumnUse &old) { return old.relid == use.relid; });
    };
    auto is_read = [&](const ColumnUse &use) { return !use.column || after.contains(use); };
    if (!after.all(was_read) || !before.all(is_read))
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("the names in its query now find other tables or columns"));
}

void install_text(Oid table, const Query *query)
{
    check_no_cycle(table, query);
    install_query(table, query, OldRows::Keep);
    update_definition(table, [](Definition &definition) { definition.shelved_query = nullptr; });
    table_changed(table, true);
}

void install_text(Oid table, const Query *query, const Vector<ColumnUse> &before)
{
    install_text(table, query);
    check_same_inputs(table, before);
}

// How many columns the query compares or packs as whole rows. A "*" that widens these changes the
// result without adding to its columns.
int whole_row_width(const Query *query)
{
    int width = 0;
    int all_outputs = 0;
    bool packs_subquery = false;
    for_each_node(as_node(query), [&](Node *node) {
        if (IsA(node, Query)) {
            all_outputs += list_length(as<Query>(node)->targetList);
            width += list_length(as<Query>(node)->distinctClause);
        } else if (IsA(node, SetOperationStmt)) {
            width += list_length(as<SetOperationStmt>(node)->groupClauses);
        } else if (IsA(node, RowExpr)) {
            width += list_length(as<RowExpr>(node)->args);
        } else if (IsA(node, Var)) {
            packs_subquery |= !as<Var>(node)->varattno && as<Var>(node)->vartype == RECORDOID;
        }
    });
    return packs_subquery ? width + all_outputs : width;
}

void expand_star(Oid table)
{
    const Query *query = analyse_definition(load_definition(table));
    if (query_outputs(query).size() <= live_columns(table).size() &&
        whole_row_width(query) <= whole_row_width(stored_query(table)))
        return;
    lock_for_change(table);
    install_text(table, query, columns_used(table));
}

void warn(Oid table, Text consequence, const ErrorData *cause)
{
    ereport(WARNING, errcode(cause->sqlerrcode),
            errmsg("dynamic table \"%s\" %s", get_rel_name(table), consequence),
            errdetail("The cause is: %s.", cause->message),
            errhint("Change the table with ALTER DYNAMIC TABLE ... AS query."));
}

struct Released {
    Oid table;
    Vector<ColumnUse> columns;
};

// Whether the text was sound, but a view over the table can't take its new types.
bool is_held_by_view(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_INVALID_TABLE_DEFINITION;
}

ErrorData *try_text(Oid table, const Vector<ColumnUse> &before)
{
    return try_for_consumer(
        [&] { install_text(table, analyse_definition(load_definition(table)), before); });
}

// The text comes first, since the shelved query has the casts that the old types needed.
ErrorData *try_to_reinstall(const Released &released)
{
    ErrorData *error = try_text(released.table, released.columns);
    if (!error || is_held_by_view(error))
        return error;
    return try_for_consumer([&] { reinstall_query(released.table); });
}

} // namespace

Vector<Oid> star_readers(Oid relid)
{
    return direct_readers(relid).filter(
        [](Oid reader) { return is_dynamic_table(reader) && has_star(load_definition(reader)); });
}

void expand_stars(const Vector<Oid> &tables)
{
    for (Oid table : tables)
        if (OidIsValid(find_query_rule(table)))
            if (const ErrorData *error = try_for_consumer([&] { expand_star(table); }))
                warn(table, "keeps its old columns", error);
}

void releasing_columns(const Vector<Oid> &tables, Callback<void()> change)
{
    Vector<Released> waiting;
    for (Oid table : tables) {
        lock_for_change(table);
        waiting.push_back({table, columns_used(table)});
        shelve_query(table);
    }
    change();
    CommandCounterIncrement();

    // One may need another's new columns, and so succeed at a second attempt.
    for (const Released &released : waiting.filter(try_to_reinstall))
        if (const ErrorData *error = try_to_reinstall(released))
            warn(released.table, "keeps its rows, but cannot be refreshed", error);
}

// The shelved query tells which tables and columns must be back, and the text what to do with them.
void revive_query(Oid table)
{
    lock_for_change(table);
    if (ErrorData *error = try_for_consumer([&] { reinstall_query(table); })) {
        if (error->sqlerrcode == ERRCODE_UNDEFINED_TABLE ||
            error->sqlerrcode == ERRCODE_UNDEFINED_COLUMN || try_for_consumer([&] {
                install_text(table, analyse_definition(load_definition(table)));
            }))
            ReThrowError(error);
    } else if (ErrorData *refusal = try_text(table, columns_used(table))) {
        if (is_held_by_view(refusal))
            ReThrowError(refusal);
        if (has_star(load_definition(table)))
            warn(table, "keeps its old columns", refusal);
    }
}

} // namespace dt
