// Records the names that a query has followed, and derives its text from them.
#include "evolution/followed_names.h"

#include "catalog/analysis.h"
#include "catalog/graph.h"
#include "catalog/locks.h"
#include "catalog/properties.h"
#include "catalog/query_error.h"
#include "catalog/stars.h"
#include "evolution/query_text.h"
#include "evolution/rebind.h"
#include "pg/relation.h"

namespace dt {
namespace {

// The relation that the name finds on the search path, if a query could read it. A session's
// temporary table takes no name.
Oid find_source(const RangeVar *name)
{
    const Oid relid =
        name->schemaname
            ? get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true))
            : RelnameGetRelid(name->relname);
    const char kind = get_rel_relkind(relid);
    const bool is_readable = kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
                             kind == RELKIND_VIEW || kind == RELKIND_MATVIEW ||
                             kind == RELKIND_FOREIGN_TABLE;
    return is_readable && get_rel_persistence(relid) != RELPERSISTENCE_TEMP ? relid : InvalidOid;
}

// A mention is one place where the query names a relation, and is known by its number. Returns its
// record, which is added if there is none.
FollowedRelation &relation_record(Definition &definition, int mention)
{
    Vector<FollowedRelation> &records = definition.followed.relations;
    FollowedRelation *found = std::ranges::find(records, mention, &FollowedRelation::mention);
    if (found != records.end())
        return *found;
    records.push_back({mention});
    return records.back();
}

// Each name that the mention has had, from the stated one to the current one.
Vector<const RangeVar *> names_of(const Definition &definition, int number, const RangeVar *mention)
{
    Vector<const RangeVar *> names = {mention};
    for (const FollowedRelation &record : definition.followed.relations)
        if (record.mention == number)
            names.append(record.later_names);
    return names;
}

// The relation's live columns. It takes no lock, since most callers will find nothing to do.
Vector<AttrNumber> column_numbers(Oid relid)
{
    const auto *relation = find_form<FormData_pg_class>(RELOID, relid);
    Vector<AttrNumber> numbers;
    for (AttrNumber number = 1; relation && number <= relation->relnatts; number++)
        if (SearchSysCacheCopyAttNum(relid, number))
            numbers.push_back(number);
    return numbers;
}

// A definition with the oldest name that exists chosen for each source and column.
class Resolution {
public:
    Definition definition;
    Vector<Text> retaken; // what the query now reads in place of something else

    // The caller is in with_definition().
    explicit Resolution(const Definition &followed) : definition(followed)
    {
        Text stated = stated_text(definition);
        const Vector<const RangeVar *> mentions = stated_mentions(definition);
        Text text = stated;
        for (int number = mentions.length() - 1; number >= 0; number--) {
            const RangeVar *mention = mentions[number];
            const RangeVar *target = choose_relation(number, mention);
            const Vector<Text> aliases = choose_columns(number, mention, find_source(target));
            if (target != mention ||
                !std::ranges::equal(aliases, column_aliases(mention), same_text))
                text = rewrite_mention(text, definition.options.dialect, mention, target, aliases);
        }
        definition.followed.relations.extract(
            [](const FollowedRelation &record) { return record.later_names.empty(); });
        definition.followed.stated_text = same_text(text, stated) ? nullptr : stated;
        definition.text = text;
    }

private:
    void note_retaken(Text object)
    {
        if (!contains_text(retaken, object))
            retaken.push_back(object);
    }

    // Reading it would close a cycle.
    bool is_downstream(Oid relid) const
    {
        return reachable({definition.relid}, [](Oid input) { return direct_readers(input); })
            .contains(relid);
    }

    const RangeVar *choose_relation(int number, const RangeVar *mention)
    {
        const Vector<const RangeVar *> names = names_of(definition, number, mention);
        const Vector<Oid> found = names.map(find_source);
        FollowedRelation &record = relation_record(definition, number);
        const auto will_do = [&](Oid relid) {
            return OidIsValid(relid) && (relid == found.back() || !is_downstream(relid));
        };
        // If renaming the source only uncovered another relation of its name, further down the
        // search path, that one is chosen last.
        const Oid *chosen =
            std::find_if(found.begin() + (record.has_namesake ? 1 : 0), found.end(), will_do);
        const Oid relid = chosen != found.end() ? *chosen : found[0];
        if (!will_do(relid))
            return names.back();
        if (relid != found.back())
            note_retaken(qualified_name(relid));
        // With a namesake, the second name is the stated one with its schema. The record has to
        // stay while that is free, even if the stated name happens to find the right relation.
        const bool has_left_schema =
            record.has_namesake && chosen != found.end() && chosen > found.begin() + 1;
        const int place =
            has_left_schema ? static_cast<int>(chosen - found.begin()) : found.index_of(relid);
        while (record.later_names.length() > place)
            record.later_names.pop_back();
        return names[place];
    }

    // Returns the mention's column aliases.
    Vector<Text> choose_columns(int number, const RangeVar *mention, Oid relid)
    {
        Vector<Text> aliases = column_aliases(mention);
        if (!OidIsValid(relid))
            return aliases;
        Vector<FollowedColumn> records = definition.followed.columns.extract(
            [&](const FollowedColumn &record) { return record.mention == number; });
        const auto note_retaken_column = [&](Text name) {
            note_retaken(format("column \"{}\" of {}", name, qualified_name(relid)));
        };
        for (FollowedColumn &record : records) {
            const Vector<AttrNumber> found =
                record.names.map([&](Text name) { return get_attnum(relid, name); });
            const AttrNumber *first = std::ranges::find_if(found, std::identity());
            if (first == found.end())
                continue;
            while (record.names.length() > first - found.begin() + 1)
                record.names.pop_back();
            if (*first != found.back())
                note_retaken_column(record.names.back());
        }

        const Vector<AttrNumber> columns =
            records.empty() ? Vector<AttrNumber>() : column_numbers(relid);
        Vector<Text> passed; // columns that need an alias only if a later one does
        for (size_t i = aliases.size(); i < columns.size(); i++) {
            Text name = get_attname(relid, columns[i], false);
            const Vector<FollowedColumn> candidates = records.extract(
                [&](const FollowedColumn &record) { return same_text(record.names.back(), name); });
            // A column can have one name only, and it keeps that which it has had for longest.
            const FollowedColumn *oldest = std::ranges::min_element(
                candidates, {}, [](const FollowedColumn &record) { return record.names.size(); });
            for (const FollowedColumn &other : candidates)
                if (&other != oldest) {
                    note_retaken_column(name);
                    definition.followed.columns.push_back({number, {other.names[0]}});
                }
            passed.push_back(candidates.empty() ? name : oldest->names[0]);
            if (candidates.empty() || oldest->names.size() == 1)
                continue;
            definition.followed.columns.push_back(*oldest);
            aliases.append(std::exchange(passed, {}));
        }
        definition.followed.columns.append(records); // their columns may come back
        return aliases;
    }
};

Resolution resolve(Oid table, Callback<void(Definition &)> follow)
{
    Definition definition = load_definition(table);
    std::optional<Resolution> resolution;
    with_definition(Definition(definition), [&] {
        follow(definition);
        resolution.emplace(definition);
    });
    return *resolution;
}

// It takes no lock unless there is something to change.
void update_names(Oid table, Callback<void(Definition &)> follow)
{
    const Resolution likely = resolve(table, follow);
    if (same_properties(likely.definition, load_definition(table)))
        return;
    if (!likely.retaken.empty())
        lock_with_sources_of({table}, claims_on({table}, Access::Refresh));
    lock_definition(table);

    const Resolution resolution = resolve(table, follow);
    if (!resolution.retaken.empty())
        invalidate_query(table, false);
    update_definition(table, [&](Definition &definition) {
        definition.text = resolution.definition.text;
        definition.followed = resolution.definition.followed;
    });
    for (Text object : resolution.retaken)
        ereport(NOTICE, errmsg("dynamic table \"%s\" now reads %s", get_rel_name(table), object),
                errdetail("That object has taken a name which the query used."));
}

// The relation and the columns that one name in the query stood for, before a change.
struct SourceBinding {
    int number;
    Oid relid;
    const RangeVar *name;                        // with its schema
    Vector<AttrNumber> aliased;                  // the columns that the stated aliases stand for
    Vector<std::pair<AttrNumber, Text>> by_name; // the other columns that the query uses
};

// The caller is in with_definition().
Vector<SourceBinding> current_bindings(const Definition &definition)
{
    const Vector<ColumnUse> used = columns_used(definition.relid);
    const Vector<const RangeVar *> mentions = stated_mentions(definition);
    Vector<SourceBinding> bindings;
    for (int number = mentions.length() - 1; number >= 0; number--) {
        const Oid relid = find_source(names_of(definition, number, mentions[number]).back());
        if (std::ranges::count(used, relid, &ColumnUse::relid) == 0)
            continue;
        SourceBinding binding = {number, relid, range_var_of(relid)};
        const size_t aliases = column_aliases(mentions[number]).size();
        for (AttrNumber column : column_numbers(relid))
            if (binding.aliased.size() < aliases)
                binding.aliased.push_back(column);
            else if (used.contains({relid, column}) ||
                     star_leaves_out(definition, get_attname(relid, column, false)))
                binding.by_name.push_back({column, get_attname(relid, column, false)});
        bindings.push_back(binding);
    }
    return bindings;
}

void follow_relation(Definition &definition, const SourceBinding &before, const RangeVar *mention)
{
    const RangeVar *current = names_of(definition, before.number, mention).back();
    const Oid found = find_source(current);
    // One that has moved along the search path is still found, but has left a name behind.
    const RangeVar *name = range_var_of(before.relid);
    if (found == before.relid && same_text(name->schemaname, before.name->schemaname))
        return;
    FollowedRelation &record = relation_record(definition, before.number);
    if (OidIsValid(found) && current == mention) {
        record.has_namesake = true;
        record.later_names.push_back(before.name);
    }
    record.later_names.push_back(name);
}

// A name that "*" loses is remembered too, so that a column which is renamed to it is not followed.
void follow_columns(Definition &definition, const SourceBinding &before)
{
    Vector<FollowedColumn> &records = definition.followed.columns;
    for (const std::pair<AttrNumber, Text> &column : before.by_name) {
        Text old_name = column.second;
        const bool is_dropped = !SearchSysCacheCopyAttNum(before.relid, column.first);
        Text name = get_attname(before.relid, column.first, false);
        if (is_dropped ? !has_star(definition) : same_text(name, old_name))
            continue;
        FollowedColumn *record = std::ranges::find_if(records, [&](const FollowedColumn &known) {
            return known.mention == before.number && same_text(known.names.back(), old_name);
        });
        if (record == records.end()) {
            records.push_back({before.number, {old_name}});
            record = &records.back();
        }
        if (!is_dropped)
            record->names.push_back(name);
    }
}

// Stated aliases go by position, so that of a dropped column has to go too.
void follow_aliases(Definition &definition, const SourceBinding &before, const RangeVar *mention)
{
    const Vector<Text> aliases = column_aliases(mention);
    Vector<Text> kept;
    for (size_t i = 0; i < before.aliased.size(); i++)
        if (SearchSysCacheCopyAttNum(before.relid, before.aliased[i]))
            kept.push_back(aliases[i]);
    if (kept.size() < aliases.size())
        definition.followed.stated_text = rewrite_mention(
            stated_text(definition), definition.options.dialect, mention, mention, kept);
}

void follow_all(Definition &definition, const Vector<SourceBinding> &bindings)
{
    const Vector<const RangeVar *> mentions = stated_mentions(definition);
    for (const SourceBinding &before : bindings) {
        if (!relation_exists(before.relid))
            continue;
        follow_relation(definition, before, mentions[before.number]);
        follow_columns(definition, before);
        follow_aliases(definition, before, mentions[before.number]);
    }
}

} // namespace

struct NameWatch::Reader {
    Definition definition;
    Vector<SourceBinding> bindings;
};

NameWatch::NameWatch(const Vector<Oid> &tables)
{
    for (Oid table : tables)
        catch_query_error([&] {
            const Definition definition = load_definition(table);
            with_definition(definition, [&] {
                readers_.push_back(make<Reader>(definition, current_bindings(definition)));
            });
        });
}

void NameWatch::follow() const
{
    CommandCounterIncrement();
    for (const Reader *reader : readers_)
        catch_query_error([&] {
            update_names(reader->definition.relid, [&](Definition &current) {
                if (same_text(stated_text(current), stated_text(reader->definition)))
                    follow_all(current, reader->bindings);
            });
        });
}

void return_to_taken_names(Oid table)
{
    catch_query_error([&] { update_names(table, [](Definition &) {}); });
}

Vector<Oid> relations_named_in_text(const Definition &definition)
{
    Vector<Oid> relations;
    catch_query_error([&] {
        with_definition(definition, [&] {
            relations = relation_names(parse_query(definition)).map(find_source);
        });
    });
    return relations.filter([](Oid relid) { return OidIsValid(relid); });
}

} // namespace dt
