#include "catalog/settings.h"

#include "pg/extension.h"
#include "pg/list.h"
#include "pg/role_settings.h"

namespace dt {
namespace {

constexpr Text pinned_names[] = {
    "search_path",
    "TimeZone",
    "DateStyle",
    "IntervalStyle",
    "extra_float_digits",
    "bytea_output",
    "lc_monetary",
    "lc_numeric",
    "lc_time",
    "default_text_search_config",
    "xmlbinary",
    "xmloption",
    "timezone_abbreviations",
    "standard_conforming_strings",
    "backslash_quote",
    "transform_null_equals",
    "array_nulls",
    "quote_all_identifiers",
};

// Release 0.1 did not save these. The values are PostgreSQL's defaults.
constexpr Setting implied_settings[] = {
    {"standard_conforming_strings", "on"}, {"backslash_quote", "safe_encoding"},
    {"transform_null_equals", "off"},      {"array_nulls", "on"},
    {"quote_all_identifiers", "off"},
};

// With any other value, a query would fail or lose rows at random.
constexpr Setting fixed_settings[] = {{"row_security", "on"}, {"gin_fuzzy_search_limit", "0"}};

const Vector<Setting> *settings_in_force; // see with_saved_settings()

bool is_parser_setting(const Setting &setting)
{
    return same_text(setting.name, "standard_conforming_strings") ||
           same_text(setting.name, "backslash_quote") ||
           same_text(setting.name, "transform_null_equals");
}

Setting current_setting(Text name)
{
    Text value = pstrdup(GetConfigOption(name, false, false));
    return {name, same_text(name, "search_path") ? pin_search_path(value) : value};
}

} // namespace

std::span<const Text> pinned_setting_names()
{
    return pinned_names;
}

Text pin_search_path(Text path)
{
    List *names = NIL;
    if (!SplitIdentifierString(pstrdup(path), ',', &names))
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid value for parameter \"search_path\": \"%s\"", path));
    Vector<Text> schemas;
    for (Text name : each<char>(names))
        if (*name && !std::string_view(name).starts_with("pg_temp"))
            schemas.push_back(quote_identifier(name));
    if (!contains_text(schemas, public_schema))
        schemas.push_back(public_schema);
    schemas.push_back("pg_temp");
    return join(schemas);
}

Vector<Setting> current_pinned_settings()
{
    Vector<Setting> settings;
    for (Text name : pinned_names)
        settings.push_back(current_setting(name));
    return settings;
}

Vector<Setting> settings_for_new_query(const Definition &definition)
{
    return definition.settings.map([](const Setting &setting) {
        return same_text(setting.name, "search_path") || is_parser_setting(setting)
                   ? current_setting(setting.name)
                   : setting;
    });
}

void put_setting(Vector<Setting> &settings, const Setting &setting)
{
    if (const Setting *known = find_setting(settings, setting.name))
        settings[known - settings.data()].value = setting.value;
    else
        settings.push_back(setting);
    settings.extract([](const Setting &each) { return !each.value; });
}

bool is_implied(const Setting &setting)
{
    const Setting *implied = find_setting(implied_settings, setting.name);
    return implied && same_text(implied->value, setting.value);
}

void complete_settings(Definition &definition)
{
    const auto is_saved = [](const Setting &setting) {
        return find_setting(implied_settings, setting.name) || is_custom_setting(setting.name);
    };
    const Vector<Setting> stored =
        definition.options.refresh_settings.extract(is_saved) + definition.settings;
    Vector<Setting> settings;
    for (Text name : pinned_names) {
        const Setting *found = find_setting(stored, name);
        if (const Setting *setting = found ? found : find_setting(implied_settings, name))
            settings.push_back({name, setting->value});
    }
    for (const Setting &setting : stored)
        if (!find_setting(settings, setting.name))
            settings.push_back(setting);
    definition.settings = std::move(settings);
}

bool has_pinned_settings(const Vector<Setting> &settings)
{
    return settings.size() >= std::size(pinned_names) &&
           std::ranges::equal(std::span(settings.data(), std::size(pinned_names)), pinned_names,
                              same_text, &Setting::name) &&
           same_text(settings[0].value, pin_search_path(settings[0].value));
}

void with_saved_settings(const Definition &definition, Callback<void()> body)
{
    Vector<Setting> settings = definition.settings;
    settings.append(fixed_settings);
    const Vector<Setting> *const outer = std::exchange(settings_in_force, &settings);
    always_leaving([&] { with_role_settings(definition.owner, settings, body); },
                   [&] { settings_in_force = outer; });
}

bool is_saved_setting(Text name)
{
    return settings_in_force && find_setting(*settings_in_force, name);
}

void with_parser_settings(const Definition &definition, Callback<void()> body)
{
    const Vector<Setting> settings = definition.settings.filter(is_parser_setting);
    with_settings(settings, body);
}

} // namespace dt
