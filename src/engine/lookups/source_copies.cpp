// Finds, builds, updates and drops the copies of sources.
#include "engine/lookups/source_copies.h"

#include "engine/lookups/source_statistics.h"
#include "engine/lookups/upstream_indexes.h"
#include "engine/operator.h"
#include "engine/state_tables.h"
#include "engine/statements/statement.h"
#include "pg/data_error.h"
#include "pg/extension.h"
#include "pg/relation.h"
#include "storage/heap_table.h"
#include "storage/state_table.h"

namespace dt::engine {
namespace {

int min_rows_to_copy = 1000;

// Copies are state tables, numbered without gaps from beyond those of any operator.
StateTable nth_copy(Oid relid, int place)
{
    constexpr int first_number = 1000;
    return {relid, first_number + place};
}

Vector<Places> lookup_places(const SourceCopy &copy)
{
    const Columns &columns = copy.op->rel->columns;
    return copy.lookups.map(
        [&](const Columns &lookup) { return places_of(both(lookup, columns), columns); });
}

// The key index leads with the columns of the longest lookup that it can hold, to spare that one an
// index of its own.
Places key_places(const SourceCopy &copy)
{
    const auto fits = [&](int place) {
        const Field &field = copy.op->type.fields[place];
        return is_short(field) && is_sortable(field.type);
    };
    Places keys;
    for (const Places &lookup : lookup_places(copy))
        if (lookup.size() > keys.size() && lookup.size() < INDEX_MAX_KEYS && lookup.all(fits))
            keys = lookup;
    return keys + Places{KeyIndex::whole_row};
}

Vector<Text> index_definitions(const SourceCopy &copy)
{
    return copy.indexes.map(
        [&](const StateIndex &index) { return index.definition(copy.op->rel->columns); });
}

// What a copy's table has as its comment, to say which rows and indexes it has. The fingerprint
// fixes the order of the nodes, but not that of the operators.
Text signature(const CompiledPlan &compiled, const SourceCopy &copy)
{
    StringBuilder text;
    text << psprintf("Copy of node %d of plan " UINT64_FORMAT,
                     compiled.plan.nodes.index_of(copy.op->rel), compiled.plan.fingerprint);
    for (const Places &lookup : lookup_places(copy))
        text << ", by " << join(lookup.map(StateTable::column_name), " ");
    for (Text index : index_definitions(copy))
        text << ", " << index;
    return text.text();
}

const SourceCopy *copy_in(const CompiledPlan &compiled, const StateTable &table, Oid relid)
{
    Text comment = GetComment(relid, RelationRelationId, 0);
    for (const SourceCopy &copy : compiled.plan.copies)
        if (comment && same_text(comment, signature(compiled, copy)))
            return table.find(copy.op->type) == relid && OidIsValid(table.key_index()) ? &copy
                                                                                       : nullptr;
    return nullptr;
}

void set_copy_tables(CompiledPlan &compiled, const Vector<CopyTable> &tables)
{
    if (tables == compiled.copy_tables)
        return;
    compiled.forget_statements();
    in_context(compiled.context, [&] { compiled.copy_tables = tables; });
}

const CopyTable *table_of(const CompiledPlan &compiled, Rel rel)
{
    const CopyTable *found = std::ranges::find(compiled.copy_tables, rel, &CopyTable::rel);
    return found == compiled.copy_tables.end() ? nullptr : found;
}

// A copy does without what fails for the rows that it has: an expression that the query itself
// never evaluates for some row, or an index that a value is too long for.
bool succeeds(Callback<void()> body)
{
    ErrorData *error = try_in_subtransaction(body);
    if (error && !is_data_error(error))
        ReThrowError(error);
    finish_command();
    return !error;
}

bool indexes_upstream_instead(const Plan &plan, const SourceCopy &copy)
{
    const Vector<MissingIndex> missing =
        plan.missing_indexes.filter([&](const MissingIndex &index) {
            return with_descendants(index.scan->relid).any([&](Oid table) {
                return copy.unindexed.contains(table);
            });
        });
    const auto is_btree = [](const StateIndex &index) {
        return std::string_view(index.pattern).starts_with("btree");
    };
    return !missing.empty() && copy.indexes.all(is_btree) && missing.all(index_upstream);
}

void build_copy(CompiledPlan &compiled, const SourceCopy &copy)
{
    const StateTable table = nth_copy(compiled.relid, compiled.copy_tables.length());
    Rel rel = copy.op->rel;
    Oid relid = InvalidOid;
    const auto build = [&] {
        relid = table.create(copy.op->type);
        CreateComments(relid, RelationRelationId, 0, signature(compiled, copy));
        finish_command();
        PlanSql sql(compiled);
        load_table(relid, sql.analyse(sql.select_from(rel, rel->columns), nullptr), false);
        finish_command();
        table.create_indexes(key_places(copy), lookup_places(copy));
    };
    if (!succeeds(build))
        return;
    for (const StateIndex &index : copy.indexes)
        succeeds([&] { add_state_index(relid, index, rel->columns); });
    set_copy_tables(compiled, compiled.copy_tables + Vector<CopyTable>{{rel, table.number, relid}});
}

} // namespace

void init_source_copies()
{
    DefineCustomIntVariable(
        "dynamic_table.min_rows_to_copy",
        "Sets the size from which a source that lacks an index gets an indexed copy.",
        "A smaller source is scanned instead. -1 makes no copies.", &min_rows_to_copy,
        min_rows_to_copy, -1, INT_MAX, PGC_SUSET, 0, nullptr, nullptr, nullptr);
}

bool is_worth_indexing(const Vector<Oid> &tables, int scans)
{
    return min_rows_to_copy >= 0 && !tables.empty() &&
           estimated_rows(tables) * scans >= min_rows_to_copy;
}

void find_copies(CompiledPlan &compiled)
{
    Vector<CopyTable> found;
    StateTable table = nth_copy(compiled.relid, 0);
    for (Oid relid; OidIsValid(relid = find_state_relation(table.name())); table.number++) {
        const SourceCopy *copy = copy_in(compiled, table, relid);
        if (!copy) {
            drop_copies(compiled.relid, found.length());
            finish_command();
            break;
        }
        found.push_back({copy->op->rel, table.number, relid});
    }
    set_copy_tables(compiled, found);
}

bool find_copies_to_read(CompiledPlan &compiled)
{
    Vector<CopyTable> found;
    StateTable table = nth_copy(compiled.relid, 0);
    for (Oid relid; OidIsValid(relid = find_state_relation(table.name())); table.number++) {
        if (!ConditionalLockRelationOid(relid, AccessShareLock))
            return false;
        const SourceCopy *copy = copy_in(compiled, table, relid);
        if (!copy)
            break;
        found.push_back({copy->op->rel, table.number, relid});
    }
    set_copy_tables(compiled, found);
    return true;
}

bool add_copies(CompiledPlan &compiled, const Operator &op)
{
    const size_t before = compiled.copy_tables.size();
    for (const SourceCopy &copy : compiled.plan.copies)
        if (copy.op == &op && !table_of(compiled, op.rel) &&
            is_worth_indexing(copy.unindexed, copy.scans))
            in_scratch_context([&] {
                if (!indexes_upstream_instead(compiled.plan, copy))
                    build_copy(compiled, copy);
            });
    return compiled.copy_tables.size() > before;
}

void add_upstream_indexes(CompiledPlan &compiled)
{
    if (!find_copies_to_read(compiled))
        return;
    for (const SourceCopy &copy : compiled.plan.copies)
        if (!table_of(compiled, copy.op->rel) && is_worth_indexing(copy.unindexed, copy.scans))
            in_scratch_context([&] { indexes_upstream_instead(compiled.plan, copy); });
}

std::optional<int> copy_number(const CompiledPlan &compiled, Rel rel)
{
    const CopyTable *table = table_of(compiled, rel);
    return table ? std::optional(table->number) : std::nullopt;
}

bool update_copy(const CompiledPlan &compiled, const Operator &op, const Delta &delta)
{
    const CopyTable &table = *table_of(compiled, op.rel);
    const SourceCopy &copy = *std::ranges::find(compiled.plan.copies, &op, &SourceCopy::op);
    StateStore &store = open_store(compiled, table.relid, key_places(copy),
                                   StateTable{compiled.relid, table.number}.key_index());
    Consolidator changes(store.type(), {});
    delta.read([&](Row row, int64 weight) { changes.add(row, weight); });
    const bool found_all = write_delta(changes, {}, store);
    close_state(compiled, store);
    return found_all;
}

void drop_copies(Oid relid, int kept)
{
    drop_state_tables(relid, nth_copy(relid, kept).number);
}

void adjust_copies(CompiledPlan &compiled)
{
    find_copies(compiled);
    if (!compiled.plan.copies.empty() && find_state_tables(compiled))
        for (const SourceCopy &copy : compiled.plan.copies)
            add_copies(compiled, *copy.op);
}

} // namespace dt::engine
