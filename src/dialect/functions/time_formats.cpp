#include "dialect/functions/time_formats.h"

namespace dt::dialect {
namespace {

// A longer spelling comes before any that it starts with.
constexpr Element elements[] = {
    {"YYYY", Part::year, 4},      {"UUUU", Part::year, 4},
    {"YY", Part::short_year, 2},  {"MMMM", Part::month_name},
    {"MON", Part::month_name, 3}, {"MM", Part::month, 2},
    {"DD", Part::day, 2},         {"DY", Part::weekday, 3},
    {"HH24", Part::hour, 2},      {"HH12", Part::half_day_hour, 2},
    {"HH", Part::hour, 2},        {"H24", Part::hour},
    {"H12", Part::half_day_hour}, {"AM", Part::meridiem, 2},
    {"PM", Part::meridiem, 2},    {"MI", Part::minute, 2},
    {"SS", Part::second, 2},      {"FF", Part::fraction, 9},
    {"TZH", Part::zone_hour, 2},  {"TZM", Part::zone_minute, 2},
};

// These count only as words of their own, so that "hours" stays text.
constexpr Element short_elements[] = {
    {"Y", Part::short_year}, {"MO", Part::month}, {"D", Part::day},         {"H", Part::hour},
    {"ME", Part::minute},    {"S", Part::second}, {"P", Part::meridiem, 1},
};

Element take_element(Reader &format, bool follows_letter)
{
    if (format.take("\"")) {
        const std::string_view quoted = format.take_while([](char c) { return c != '"'; });
        format.take("\"");
        return {quoted, Part::literal};
    }
    for (Element element : elements) {
        if (!format.take(element.spelling))
            continue;
        if (element.part == Part::fraction && is_digit(*format.at))
            element.width = *format.at++ - '0';
        return element;
    }
    for (const Element &element : short_elements) {
        Reader rest = format;
        if (!follows_letter && rest.take(element.spelling) && !is_letter(*rest.at)) {
            format = rest;
            return element;
        }
    }
    return {{format.at++, 1}, Part::literal};
}

} // namespace

bool all_elements(Text typed, Callback<bool(const Element &)> visit)
{
    for (Reader format = {typed}; !format.is_at_end();)
        if (!visit(take_element(format, format.at > typed && is_letter(format.at[-1]))))
            return false;
    return true;
}

} // namespace dt::dialect
