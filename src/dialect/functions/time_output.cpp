// Printing dates and times in Snowflake's formats.
#include "dialect/functions/time_formats.h"

namespace dt::dialect {
namespace {

Text print(const Fields &fields, Text typed)
{
    const pg_tm &tm = fields.tm;
    const int minutes_east = -fields.seconds_west.value_or(0) / SECS_PER_MINUTE;
    StringBuilder result;
    all_elements(typed, [&](const Element &element) {
        const auto number = [&](int value) {
            appendStringInfo(result.info(), "%0*d", element.width, value);
        };
        const auto start_of = [&](Text text) {
            result << std::string_view(text, element.width > 0 ? element.width : std::strlen(text));
        };
        // clang-format off
        switch (element.part) {
        case Part::literal: result << element.spelling; break;
        case Part::year: number(tm.tm_year); break;
        case Part::short_year: number(tm.tm_year % 100); break;
        case Part::month: number(tm.tm_mon); break;
        case Part::month_name: start_of(month_names[tm.tm_mon - 1]); break;
        case Part::day: number(tm.tm_mday); break;
        case Part::weekday: start_of(days[j2day(date2j(tm.tm_year, tm.tm_mon, tm.tm_mday))]); break;
        case Part::hour: number(tm.tm_hour); break;
        case Part::half_day_hour: number((tm.tm_hour + 11) % 12 + 1); break;
        case Part::meridiem: start_of(tm.tm_hour < 12 ? "AM" : "PM"); break;
        case Part::minute: number(tm.tm_min); break;
        case Part::second: number(tm.tm_sec); break;
        case Part::fraction: result << psprintf("%.*s", element.width, psprintf("%06d000", fields.microseconds)); break;
        case Part::zone_hour: result << (minutes_east < 0 ? '-' : '+'); number(std::abs(minutes_east) / MINS_PER_HOUR); break;
        case Part::zone_minute: number(std::abs(minutes_east) % MINS_PER_HOUR); break;
        }
        // clang-format on
        return true;
    });
    return result.text();
}

Datum print_timestamp(FunctionCallInfo fcinfo, bool has_zone)
{
    Fields fields;
    int west = 0;
    if (TIMESTAMP_NOT_FINITE(PG_GETARG_TIMESTAMP(0)) ||
        timestamp2tm(PG_GETARG_TIMESTAMP(0), has_zone ? &west : nullptr, &fields.tm,
                     &fields.microseconds, nullptr, nullptr) != 0)
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("timestamp out of range"));
    fields.seconds_west = west;
    PG_RETURN_TEXT_P(cstring_to_text(print(fields, text_argument(fcinfo, 1))));
}

} // namespace

SQL_FUNCTION(dt_snowflake_print_timestamp)
{
    return print_timestamp(fcinfo, false);
}

SQL_FUNCTION(dt_snowflake_print_timestamptz)
{
    return print_timestamp(fcinfo, true);
}

} // namespace dt::dialect
