#include "catalog/graph.h"

#include "catalog/function_inputs.h"
#include "catalog/query.h"
#include "pg/invalidation.h"
#include "pg/relation.h"
#include "pg/spi.h"

namespace dt {
namespace {

constexpr int max_pipeline_depth = 200;

bool is_view(Oid relid)
{
    return get_rel_relkind(relid) == RELKIND_VIEW;
}

Vector<Oid> sorted_without_views(Vector<Oid> relations)
{
    relations.extract(is_view);
    std::sort(relations.begin(), relations.end());
    return relations;
}

Vector<Oid> distinct_dynamic_tables(const Vector<Oid> &relations)
{
    Vector<Oid> tables;
    for (Oid relid : relations.filter(is_dynamic_table))
        tables.add(relid);
    std::ranges::sort(tables);
    return tables;
}

Vector<Oid> relations_and_views_read(const Query *query)
{
    return reachable(named_relations(query), [](Oid relid) {
        return named_relations(is_view(relid) ? rule_action(relid, ViewSelectRuleName) : nullptr);
    });
}

Vector<Oid> inputs_and_views(Oid relid)
{
    // The query may be large, and callers ask about every table of a pipeline.
    MemoryContext context = CurrentMemoryContext;
    return in_scratch_context([&] {
        const Query *query = stored_query(relid);
        Vector<Oid> relations = relations_and_views_read(query);
        for (Oid input : query ? function_inputs(relid) : Vector<Oid>())
            relations.add(input);
        return in_context(context, [&] { return Vector<Oid>(relations); });
    });
}

struct CacheEntry {
    Oid relid;
    const PipelineNode *node;
};

// The cache of nodes. A node depends on its table, on views and on its inputs, and a change to any
// of those invalidates the whole cache.
MemoryContext cache_context;
HTAB *cache;
Vector<Oid> watched;
bool cache_is_stale;
uint64 invalidations;

void on_relation_change(Datum, Oid relid)
{
    invalidations++;
    cache_is_stale = cache_is_stale || !OidIsValid(relid) || relid == any_object_relid ||
                     watched.contains(relid);
}

void watch_for_changes()
{
    CacheRegisterRelcacheCallback(on_relation_change, 0);
    CacheRegisterSyscacheCallback(
        NAMESPACEOID, [](Datum, int, uint32) { cache_is_stale = true; }, 0);
}

void reset_cache()
{
    if (cache_context)
        MemoryContextSetParent(cache_context, TopTransactionContext);
    else
        watch_for_changes();
    cache = nullptr;
    watched = {};
    cache_context = make_context("dynamic_table pipelines", TopMemoryContext);
    HASHCTL control = {};
    control.keysize = sizeof(Oid);
    control.entrysize = sizeof(CacheEntry);
    control.hcxt = cache_context;
    cache = hash_create("pipeline nodes", 16, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    cache_is_stale = false;
}

const PipelineNode *load_node(Oid relid)
{
    std::optional<Definition> definition =
        in_context(cache_context, [&] { return find_definition(relid); });
    Text name = get_rel_name(relid);
    Text schema = get_namespace_name(get_rel_namespace(relid));
    if (!definition || !name || !schema)
        return nullptr;
    const Vector<Oid> with_views = inputs_and_views(relid);
    const Vector<Oid> inputs = sorted_without_views(with_views);
    const Vector<Oid> upstream = inputs.filter(is_dynamic_table);
    return in_context(cache_context, [&] {
        watched.push_back(relid);
        watched.append(with_views);
        return make<PipelineNode>(std::move(*definition), quote_qualified_identifier(schema, name),
                                  inputs, upstream, with_views.filter(is_view));
    });
}

Vector<const PipelineNode *> nodes_of(const Vector<Oid> &relations)
{
    return relations.map(find_node).filter([](const PipelineNode *node) { return node; });
}

Vector<Oid> tables_that_pass(const Vector<Oid> &relations, NodeFilter passes)
{
    return relations.filter([&](Oid relid) {
        const PipelineNode *node = find_node(relid);
        return node && passes(*node);
    });
}

// A depth-first search, which visits each relation once.
class DepthFirstSearch {
public:
    Vector<Oid> finished; // each after all that it leads to

    explicit DepthFirstSearch(Neighbours next) : next_(next) {}

    // Returns the number of relations on the longest path that begins at one of these.
    int visit(const Vector<Oid> &relations)
    {
        check_stack_depth();
        CHECK_FOR_INTERRUPTS();
        int longest = 0;
        for (Oid relid : relations) {
            if (!seen_.contains(relid)) {
                seen_.push_back(relid);
                lengths_.push_back(0);
                const int length = 1 + visit(next_(relid));
                lengths_[seen_.index_of(relid)] = length;
                finished.push_back(relid);
            }
            longest = std::max(longest, lengths_[seen_.index_of(relid)]);
        }
        return longest;
    }

private:
    Neighbours next_;
    Vector<Oid> seen_;
    Vector<int> lengths_;
};

// The number of dynamic tables in the longest chain that begins at one of the relations.
int longest_chain(const Vector<Oid> &relations, Vector<Oid> (*neighbours)(Oid))
{
    const auto next = [&](Oid relid) { return neighbours(relid).filter(is_dynamic_table); };
    return DepthFirstSearch(next).visit(relations.filter(is_dynamic_table));
}

} // namespace

Vector<Oid> reachable(const Vector<Oid> &start, Neighbours next)
{
    Vector<Oid> found;
    for (Oid relid : start)
        found.add(relid);
    for (size_t i = 0; i < found.size(); i++) {
        CHECK_FOR_INTERRUPTS();
        for (Oid relid : next(found[i]))
            found.add(relid);
    }
    return found;
}

Vector<Oid> relations_read(const Query *query)
{
    return sorted_without_views(relations_and_views_read(query));
}

Vector<Oid> input_relations(Oid relid)
{
    return sorted_without_views(inputs_and_views(relid));
}

Vector<Oid> direct_readers(Oid relid, AttrNumber column)
{
    return catalog_query(
               "SELECT DISTINCT r.ev_class FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid "
               "WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass "
               "  AND d.refobjid = $1 AND $2 IN (0, d.refobjsubid) AND r.ev_class <> $1 "
               "  AND r.rulename IN ('_RETURN', $3) ORDER BY 1",
               {relid, int32{column}, query_rule_name})
        .map([](const ResultRow &row) { return row.oid(0); })
        .filter([](Oid reader) { return is_view(reader) || is_dynamic_table(reader); });
}

Vector<ColumnUse> columns_used(Oid relid)
{
    return catalog_query("SELECT refobjid, refobjsubid FROM pg_depend "
                         "WHERE classid = 'pg_rewrite'::regclass AND objid = $1 "
                         "  AND refclassid = 'pg_class'::regclass AND refobjid <> $2",
                         {find_query_rule(relid), relid})
        .map([](const ResultRow &row) {
            return ColumnUse{row.oid(0), static_cast<AttrNumber>(row.integer(1))};
        });
}

Vector<Oid> family_of(Oid relid)
{
    Vector<Oid> family = with_descendants(relid);
    if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
        for (const ResultRow &table : catalog_query("SELECT oid FROM pg_class WHERE reloftype = $1",
                                                    {get_rel_type_id(relid)}))
            family.append(family_of(table.oid(0)));
    return family;
}

Vector<Oid> with_relatives(const Vector<Oid> &relations)
{
    Vector<Oid> tables;
    for (Oid relid : relations) {
        tables.append(family_of(relid));
        if (get_rel_relispartition(relid))
            tables.append(each<Oid>(get_partition_ancestors(relid)));
    }
    std::ranges::sort(tables);
    return tables;
}

Vector<Oid> family_readers(Oid relid)
{
    Vector<Oid> readers;
    for (Oid member : family_of(relid))
        readers.append(direct_readers(member));
    return distinct_dynamic_tables(readers);
}

Vector<Oid> column_readers(Oid relid, const Vector<Text> &columns)
{
    Vector<Oid> readers;
    for (Oid member : columns.empty() ? Vector<Oid>() : family_of(relid))
        for (Text column : columns)
            if (const AttrNumber number = get_attnum(member, column))
                readers.append(direct_readers(member, number));
    return distinct_dynamic_tables(readers);
}

Vector<Oid> consumers_of(Oid relid)
{
    return sorted_without_views(
        reachable(direct_readers(relid) + function_readers(relid), [](Oid reader) {
            return is_view(reader) ? direct_readers(reader) : Vector<Oid>();
        }));
}

Vector<Oid> with_downstream(const Vector<Oid> &relations)
{
    return reachable(relations, &consumers_of);
}

const PipelineNode *find_node(Oid relid)
{
    if (!cache || cache_is_stale)
        reset_cache();
    if (const auto *entry =
            static_cast<CacheEntry *>(hash_search(cache, &relid, HASH_FIND, nullptr)))
        return entry->node;
    // What the node depends on is not watched until it has been loaded.
    const uint64 invalidations_before = invalidations;
    const PipelineNode *node = load_node(relid);
    cache_is_stale = cache_is_stale || invalidations != invalidations_before;
    if (node)
        static_cast<CacheEntry *>(hash_search(cache, &relid, HASH_ENTER, nullptr))->node = node;
    return node;
}

Vector<const PipelineNode *> nodes_upstream(const Vector<Oid> &relations, NodeFilter passes)
{
    const auto next = [&](Oid relid) {
        const PipelineNode *node = find_node(relid);
        return node ? tables_that_pass(node->upstream, passes) : Vector<Oid>();
    };
    DepthFirstSearch search(next);
    search.visit(tables_that_pass(relations, passes));
    return nodes_of(search.finished);
}

Vector<const PipelineNode *> nodes_downstream(Oid relid, NodeFilter passes)
{
    const auto next = [&](Oid input) { return tables_that_pass(consumers_of(input), passes); };
    return nodes_of(reachable(next(relid), next));
}

Vector<const PipelineNode *> pipeline_of(const Vector<Oid> &tables)
{
    return nodes_upstream(tables, [&](const PipelineNode &node) {
        return !is_manual(node.definition.options) || tables.contains(node.relid());
    });
}

bool is_derived_from(Oid relid, Oid table)
{
    return reachable({relid}, &input_relations).contains(table);
}

void check_no_cycle(Oid relid, const Query *query)
{
    const Vector<Oid> inputs = relations_read(query);
    if (inputs.contains(relid))
        ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                errmsg("dynamic table \"%s\" cannot read itself", get_rel_name(relid)),
                errhint("A pipeline must have no cycle."));
    reachable(inputs, [&](Oid upstream) {
        Vector<Oid> next = input_relations(upstream);
        if (next.contains(relid))
            ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
                    errmsg("dynamic table \"%s\" cannot depend on its consumer \"%s\"",
                           get_rel_name(relid), get_rel_name(upstream)),
                    errhint("A pipeline must have no cycle."));
        return next;
    });
}

void check_pipeline_depth(Oid relid, const Query *query)
{
    const int above = longest_chain(relations_read(query), input_relations);
    const int below = OidIsValid(relid) ? longest_chain(consumers_of(relid), consumers_of) : 0;
    if (above + 1 + below > max_pipeline_depth)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a pipeline cannot be more than %d dynamic tables deep", max_pipeline_depth),
                errhint("Merge some of its steps into one query, or make them views."));
}

} // namespace dt
