// Snowflake's formats for dates and times, such as 'YYYY-MM-DD', taken apart into their elements.
#pragma once

#include "dialect/functions/reading.h"

namespace dt::dialect {

enum class Part {
    literal,
    year,
    short_year,
    month,
    month_name,
    day,
    weekday,
    hour,
    half_day_hour,
    meridiem,
    minute,
    second,
    fraction,
    zone_hour,
    zone_minute,
};

struct Element {
    std::string_view spelling;
    Part part;
    int width = 0; // in digits or letters, where 0 is as many as it takes
};

inline constexpr Text month_names[] = {"January",   "February", "March",    "April",
                                       "May",       "June",     "July",     "August",
                                       "September", "October",  "November", "December"};

inline constexpr int century_start = 1970;

// What the elements stand for.
struct Fields {
    pg_tm tm = {.tm_mday = 1, .tm_mon = 1, .tm_year = century_start};
    fsec_t microseconds = 0;
    std::optional<int> seconds_west;
};

// Visits a format's elements until visit returns false. Returns whether it never did.
bool all_elements(Text typed, Callback<bool(const Element &)> visit);

} // namespace dt::dialect
