#include "catalog/properties.h"

#include "catalog/settings.h"
#include "parser/dialect.h"
#include "pg/relation.h"
#include "pg/version.h"

namespace dt {
namespace {

constexpr Text current_format = "2";

constexpr Text mode_names[] = {"AUTO", "INCREMENTAL", "FULL"};
constexpr Text lag_kind_names[] = {"MANUAL", "INTERVAL", "DOWNSTREAM"};
constexpr Text flag_names[] = {"false", "true"};

[[noreturn]] void reject(const Setting &property)
{
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid property \"%s\" in the definition of a dynamic table", property.name),
            errhint("It may have been written by a later version of the extension."));
}

template <typename Choice>
Choice read_choice(const Setting &property, std::span<const Text> names)
{
    for (size_t i = 0; i < names.size(); i++)
        if (same_text(names[i], property.value))
            return static_cast<Choice>(i);
    reject(property);
}

// What follows the prefix, or null if the name does not start with it.
Text after_prefix(Text name, std::string_view prefix)
{
    return std::string_view(name).starts_with(prefix) ? name + prefix.size() : nullptr;
}

bool has_property(const Properties &properties, Text name)
{
    return properties.any([&](const Setting &property) { return same_text(property.name, name); });
}

bool read_option(Options &options, const Setting &property)
{
    const auto [name, value] = property;
    if (same_text(name, "lag_kind"))
        options.lag_kind = read_choice<LagKind>(property, lag_kind_names);
    else if (same_text(name, "lag_microseconds"))
        options.lag_microseconds = pg_strtoint64(value);
    else if (same_text(name, "refresh_mode"))
        options.refresh_mode = read_choice<RefreshMode>(property, mode_names);
    else if (same_text(name, "dialect") && parser::find_dialect(value))
        options.dialect = *parser::find_dialect(value);
    else if (same_text(name, "warehouse"))
        options.warehouse = value;
    else if (same_text(name, "initialization_warehouse"))
        options.initialization_warehouse = value;
    else if (same_text(name, "scheduler_enabled"))
        options.scheduler_enabled = read_choice<bool>(property, flag_names);
    else if (same_text(name, "suspended"))
        options.suspended = read_choice<bool>(property, flag_names);
    else if (same_text(name, "initialize_on_create"))
        options.initialize_on_create = read_choice<bool>(property, flag_names);
    else if (same_text(name, "max_data_extension_days"))
        options.max_data_extension_days = pg_strtoint32(value);
    else if (same_text(name, "schedule_start"))
        options.schedule_start = pg_strtoint64(value);
    else if (same_text(name, "cluster_by"))
        options.cluster_by.push_back(value);
    else if (same_text(name, "frozen_where"))
        options.frozen_where = value;
    else if (same_text(name, "backfill_from"))
        options.backfill_from = value;
    else if (same_text(name, "partition_by"))
        options.partition_by = value;
    else if (same_text(name, "partition_active_time"))
        options.partition_active_time = pg_strtoint64(value);
    else if (same_text(name, "remote_table"))
        options.remote_table = value;
    else if (Text setting = after_prefix(name, "refresh_setting."))
        options.refresh_settings.push_back({setting, value});
    else if (Text tag = after_prefix(name, "tag."))
        options.tags.push_back({tag, value});
    else
        return false;
    return true;
}

// The state is stored under the names that release 0.1 gave it. That release could set "outgrown"
// beside "shelved_query", and such a query is invalid.
bool read_state(Definition &definition, const Setting &property)
{
    if (same_text(property.name, "shelved_query")) {
        definition.state = QueryState::Invalid;
        definition.last_binding.sql = property.value;
    } else if (Text role = after_prefix(property.name, "trusts.")) {
        definition.last_binding.owners.push_back(role);
    } else if (same_text(property.name, "outgrown")) {
        if (read_choice<bool>(property, flag_names) && definition.state == QueryState::Valid)
            definition.state = QueryState::NeedsRebinding;
    } else {
        return false;
    }
    return true;
}

void add_state(Properties &properties, const Definition &definition)
{
    if (definition.state == QueryState::NeedsRebinding)
        properties.push_back({"outgrown", "true"});
    if (definition.state != QueryState::Invalid || !definition.last_binding.sql)
        return;
    properties.push_back({"shelved_query", definition.last_binding.sql});
    for (Text role : definition.last_binding.owners)
        properties.push_back({format("trusts.{}", role), ""});
}

// A followed name is stored as its mention's number and then the names, with dots between.
bool read_followed(FollowedNames &followed, const Setting &property)
{
    if (same_text(property.name, "stated_query")) {
        followed.stated_text = property.value;
        return true;
    }
    const bool is_column = same_text(property.name, "followed_column");
    const bool has_namesake = same_text(property.name, "followed_past_namesake");
    if (!is_column && !has_namesake && !same_text(property.name, "followed_relation"))
        return false;
    List *list = NIL;
    if (!SplitIdentifierString(pstrdup(property.value), '.', &list) || list_length(list) < 2 ||
        (!is_column && list_length(list) % 2 == 0))
        reject(property);
    const int mention = pg_strtoint32(as<char>(linitial(list)));
    const Vector<char *> names = to_vector<char>(list_delete_first(list));
    if (is_column) {
        followed.columns.push_back({mention, names.map([](Text name) { return name; })});
        return true;
    }
    FollowedRelation relation = {mention, {}, has_namesake};
    for (size_t i = 0; i < names.size(); i += 2)
        relation.later_names.push_back(makeRangeVar(names[i], names[i + 1], -1));
    followed.relations.push_back(relation);
    return true;
}

// They are sorted, so that equal definitions have equal properties.
void add_followed(Properties &properties, const FollowedNames &followed)
{
    Properties entries;
    if (followed.stated_text)
        entries.push_back({"stated_query", followed.stated_text});
    for (const auto &[mention, names, has_namesake] : followed.relations) {
        const Vector<Text> quoted = names.map([](const RangeVar *name) {
            return Text{quote_qualified_identifier(name->schemaname, name->relname)};
        });
        entries.push_back({has_namesake ? "followed_past_namesake" : "followed_relation",
                           format("{}.{}", mention, join(quoted, "."))});
    }
    for (const auto &[mention, names] : followed.columns)
        entries.push_back(
            {"followed_column", format("{}.{}", mention, join(names.map(quote_identifier), "."))});
    std::ranges::sort(entries, {}, [](const Setting &entry) {
        return std::pair<std::string_view, std::string_view>(entry.name, entry.value);
    });
    properties.append(entries);
}

void add_prefixed(Properties &properties, Text prefix, const Vector<Setting> &entries)
{
    for (const auto &[name, value] : entries)
        properties.push_back({format("{}{}", prefix, name), value});
}

// Defaults are left out, to keep psql's \d and dumps readable.
void add_options(Properties &properties, const Options &options)
{
    const Options defaults;
    auto add_if = [&](bool wanted, Text name, const auto &value) {
        if (wanted)
            properties.push_back({name, format("{}", value)});
    };
    add_if(options.lag_kind != defaults.lag_kind, "lag_kind", lag_kind_name(options.lag_kind));
    add_if(options.lag_kind == LagKind::Interval, "lag_microseconds", options.lag_microseconds);
    add_if(options.refresh_mode != defaults.refresh_mode, "refresh_mode",
           refresh_mode_name(options.refresh_mode));
    add_if(!same_text(options.warehouse, defaults.warehouse), "warehouse", options.warehouse);
    add_if(options.initialization_warehouse, "initialization_warehouse",
           options.initialization_warehouse);
    add_if(options.dialect != defaults.dialect, "dialect", parser::dialect_name(options.dialect));
    add_if(!options.scheduler_enabled, "scheduler_enabled", "false");
    add_if(options.suspended, "suspended", "true");
    add_if(!options.initialize_on_create, "initialize_on_create", "false");
    add_if(options.max_data_extension_days != defaults.max_data_extension_days,
           "max_data_extension_days", options.max_data_extension_days);
    add_if(options.schedule_start.has_value(), "schedule_start",
           options.schedule_start.value_or(0));
    add_if(options.frozen_where, "frozen_where", options.frozen_where);
    add_if(options.backfill_from, "backfill_from", options.backfill_from);
    add_if(options.partition_by, "partition_by", options.partition_by);
    add_if(options.partition_active_time.has_value(), "partition_active_time",
           options.partition_active_time.value_or(0));
    add_if(options.remote_table, "remote_table", options.remote_table);
    for (Text expression : options.cluster_by)
        properties.push_back({"cluster_by", expression});
    add_prefixed(properties, "refresh_setting.", options.refresh_settings);
    add_prefixed(properties, "tag.", options.tags);
}

} // namespace

Properties to_properties(const Definition &definition)
{
    Properties properties = {{format_key, current_format}, {"query", definition.text}};
    add_followed(properties, definition.followed);
    add_state(properties, definition);
    if (definition.unfrozen_at)
        properties.push_back({"unfrozen_at", format("{}", *definition.unfrozen_at)});
    if (!definition.code_owners)
        properties.push_back({"code_owners_unrecorded", ""});
    for (Text role : definition.code_owners.value_or(Vector<Text>()))
        properties.push_back({format("code_owner.{}", role), ""});
    for (const DeclaredColumn &column : definition.columns)
        properties.push_back({format("column.{}", column.name), column.type ? column.type : ""});
    add_prefixed(properties, "renamed_column.", definition.renamed_columns);
    add_options(properties, definition.options);
    add_prefixed(properties, "setting.", definition.settings.filter([](const Setting &setting) {
        return !is_implied(setting);
    }));
    return properties;
}

Definition from_properties(Oid relid, const Properties &properties)
{
    Definition definition{.relid = relid, .owner = relation_owner(relid)};
    Vector<Text> code_owners;
    for (const Setting &property : properties) {
        const auto [name, value] = property;
        if (Text setting = after_prefix(name, "setting."))
            definition.settings.push_back({setting, value});
        else if (Text column = after_prefix(name, "column."))
            definition.columns.push_back({column, *value ? value : nullptr});
        else if (Text output = after_prefix(name, "renamed_column."))
            definition.renamed_columns.push_back({output, value});
        else if (Text author = after_prefix(name, "code_owner."))
            code_owners.push_back(author);
        else if (same_text(name, "code_owners_unrecorded"))
            continue;
        else if (same_text(name, format_key))
            check_format("a dynamic table's definition", value, current_format);
        else if (same_text(name, "unfrozen_at"))
            definition.unfrozen_at = pg_strtoint64(value);
        else if (same_text(name, "query"))
            definition.text = value;
        else if (!read_state(definition, property) &&
                 !read_followed(definition.followed, property) &&
                 !read_option(definition.options, property))
            reject(property);
    }
    if (!definition.text)
        reject({"query", nullptr});
    if (has_property(properties, format_key) && !has_property(properties, "code_owners_unrecorded"))
        definition.code_owners = code_owners;
    complete_settings(definition);
    return definition;
}

bool same_properties(const Definition &left, const Definition &right)
{
    return std::ranges::equal(flatten(to_properties(left)), flatten(to_properties(right)),
                              same_text);
}

Vector<Text> flatten(const Properties &properties)
{
    Vector<Text> texts;
    for (const auto &[name, value] : properties)
        texts.append(std::array{name, value});
    return texts;
}

Properties pair_up(const Vector<Text> &texts)
{
    if (texts.size() % 2 != 0)
        reject({texts.back(), nullptr});
    Properties properties;
    for (size_t i = 0; i < texts.size(); i += 2)
        properties.push_back({texts[i], texts[i + 1]});
    return properties;
}

Text refresh_mode_name(RefreshMode mode)
{
    return mode_names[static_cast<int>(mode)];
}

Text lag_kind_name(LagKind kind)
{
    return lag_kind_names[static_cast<int>(kind)];
}

Text describe_lag(const Options &options)
{
    if (options.lag_kind != LagKind::Interval)
        return options.lag_kind == LagKind::Downstream ? "DOWNSTREAM" : nullptr;
    return describe_duration(options.lag_microseconds);
}

Text describe_duration(int64 lag)
{
    static constexpr std::pair<int64, Text> units[] = {
        {USECS_PER_DAY, "day"},    {USECS_PER_HOUR, "hour"}, {USECS_PER_MINUTE, "minute"},
        {USECS_PER_SEC, "second"}, {1000, "millisecond"},    {1, "microsecond"},
    };
    if (lag == 0)
        return "0 seconds";
    const auto [length, unit] =
        *std::find_if(std::begin(units), std::end(units),
                      [&](const auto &unit) { return lag % unit.first == 0; });
    return format("{} {}{}", lag / length, unit, lag == length ? "" : "s");
}

} // namespace dt
