// Reading dates and times in Snowflake's formats, as numbers since 1970, or as days of the week.
#include "dialect/functions/time_formats.h"

namespace dt::dialect {
namespace {

constexpr Text automatic_dates[] = {"YYYY-MM-DD", "DD-MON-YYYY", "MM/DD/YYYY", "DY, DD MON YYYY"};
constexpr Text automatic_times[] = {"HH24:MI:SS.FF", "HH24:MI", "HH24"};

constexpr int64 unix_epoch = -(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;

// Each function returns whether the text goes on as it should. A copy can try another way.
class TimeReader {
public:
    explicit TimeReader(Text text) : reader_{text} { reader_.skip_spaces(); }

    bool read(Text format)
    {
        TimeReader trial = *this;
        if (!all_elements(format, [&](const Element &element) { return trial.read(element); }))
            return false;
        *this = trial;
        return true;
    }

    bool read_any_time()
    {
        if (!read_one_of(automatic_times))
            return false;
        read(" AM");
        read(" TZH:TZM") || read(" TZHTZM") || read(" TZH");
        return true;
    }

    bool read_any_timestamp()
    {
        if (!read_one_of(automatic_dates))
            return read("DY MON DD HH24:MI:SS TZHTZM YYYY");
        if (is_at_end())
            return true;
        return (reader_.take("T") || scanner_isspace(reader_.at[-1])) && read_any_time();
    }

    // Empty if text is left over, or there is no such day.
    std::optional<Fields> finish()
    {
        const pg_tm &tm = fields_.tm;
        if (!is_at_end() || tm.tm_mday > day_tab[isleap(tm.tm_year)][tm.tm_mon - 1])
            return {};
        return fields_;
    }

private:
    bool is_at_end()
    {
        reader_.skip_spaces();
        return reader_.is_at_end();
    }

    bool read_one_of(std::span<const Text> formats)
    {
        return std::ranges::any_of(formats, [&](Text format) { return read(format); });
    }

    bool read_number(int &field, int min, int max, size_t max_digits = 2)
    {
        const std::string_view digits = reader_.take_while(is_digit, max_digits);
        field = 0;
        for (const char digit : digits)
            field = field * 10 + digit - '0';
        return !digits.empty() && field >= min && field <= max;
    }

    // The position of a name, whole or in three letters, counting from 1. Otherwise 0.
    int read_name(std::span<const Text> names)
    {
        for (size_t i = 0; i < names.size(); i++)
            if (reader_.take(names[i]) || reader_.take({names[i], 3}))
                return static_cast<int>(i) + 1;
        return 0;
    }

    // Whole seconds need neither a point nor a fraction.
    bool read_literal(std::string_view literal)
    {
        if (literal == " ")
            reader_.skip_spaces();
        lacks_fraction_ = literal == "." && follows_seconds_ && *reader_.at != '.';
        return literal == " " || lacks_fraction_ || reader_.take(literal);
    }

    void read_fraction()
    {
        fsec_t place = USECS_PER_SEC;
        for (const char digit : reader_.take_while(is_digit, lacks_fraction_ ? 0 : 9))
            fields_.microseconds += (digit - '0') * (place /= 10);
    }

    bool read_meridiem(size_t letters)
    {
        const bool is_late = reader_.take({"PM", letters});
        int &hour = fields_.tm.tm_hour;
        if ((!is_late && !reader_.take({"AM", letters})) || hour > 12)
            return false;
        hour = hour % 12 + (is_late ? 12 : 0);
        return true;
    }

    bool read_zone_hour()
    {
        int hours = 0;
        is_utc_ = reader_.take("Z");
        west_ = reader_.take("-") ? 1 : -1;
        const bool is_signed = west_ > 0 || reader_.take("+");
        if (!is_utc_ && !(is_signed && read_number(hours, 0, MAX_TZDISP_HOUR)))
            return false;
        fields_.seconds_west = west_ * hours * SECS_PER_HOUR;
        return true;
    }

    bool read(const Element &element)
    {
        pg_tm &tm = fields_.tm;
        int number = 0;
        if (element.part != Part::literal)
            follows_seconds_ = element.part == Part::second;
        switch (element.part) {
        case Part::literal:
            return (is_utc_ && element.spelling == ":") || read_literal(element.spelling);
        case Part::year:
            return read_number(tm.tm_year, 1, 9999, 4);
        case Part::short_year:
            if (!read_number(number, 0, 99))
                return false;
            tm.tm_year = century_start + (number + 100 - century_start % 100) % 100;
            return true;
        case Part::month:
            return read_number(tm.tm_mon, 1, MONTHS_PER_YEAR);
        case Part::month_name:
            tm.tm_mon = read_name(month_names);
            return tm.tm_mon > 0;
        case Part::day:
            return read_number(tm.tm_mday, 1, 31);
        case Part::weekday:
            return read_name({days, 7}) > 0;
        case Part::hour:
            return read_number(tm.tm_hour, 0, HOURS_PER_DAY - 1);
        case Part::half_day_hour:
            return read_number(tm.tm_hour, 0, 12);
        case Part::meridiem:
            return read_meridiem(element.width);
        case Part::minute:
            return read_number(tm.tm_min, 0, MINS_PER_HOUR - 1);
        case Part::second:
            return read_number(tm.tm_sec, 0, SECS_PER_MINUTE - 1);
        case Part::fraction:
            fields_.microseconds = 0;
            read_fraction();
            return true;
        case Part::zone_hour:
            return read_zone_hour();
        case Part::zone_minute:
            if (!is_utc_ && !read_number(number, 0, MINS_PER_HOUR - 1))
                return false;
            fields_.seconds_west =
                fields_.seconds_west.value_or(0) + west_ * number * SECS_PER_MINUTE;
            return true;
        }
        pg_unreachable();
    }

    Reader reader_;
    Fields fields_;
    int west_ = -1; // the sign of seconds_west
    bool is_utc_ = false;
    bool follows_seconds_ = false;
    bool lacks_fraction_ = false;
};

// Empty if it is out of range.
std::optional<Timestamp> from_epoch(Datum number, int scale)
{
    const Datum microseconds = DirectFunctionCall1(
        numeric_floor,
        DirectFunctionCall2(numeric_mul, number, make_numeric(format("1e{}", 6 - int64{scale}))));
    if (!DatumGetBool(DirectFunctionCall2(
            numeric_lt, DirectFunctionCall1(numeric_abs, microseconds), make_numeric("9e18"))))
        return {};
    const Timestamp result =
        DatumGetInt64(DirectFunctionCall1(numeric_int8, microseconds)) + unix_epoch;
    return IS_VALID_TIMESTAMP(result) ? std::optional(result) : std::nullopt;
}

// A number counts seconds from 1970. One that would come to a thousand years counts thousandths.
std::optional<Fields> read_epoch(Text text)
{
    Reader reader = {text};
    reader.skip_spaces();
    Text digits = take_number(reader);
    reader.skip_spaces();
    if (!digits || !reader.is_at_end())
        return {};
    int scale = 0;
    while (scale < 9 &&
           std::strtod(digits, nullptr) >= 365.0 * SECS_PER_DAY * std::pow(10, scale + 3))
        scale += 3;
    const std::optional<Timestamp> time = from_epoch(make_numeric(digits), scale);
    Fields fields = {.seconds_west = 0};
    if (!time ||
        timestamp2tm(*time, nullptr, &fields.tm, &fields.microseconds, nullptr, nullptr) != 0)
        return {};
    return fields;
}

enum class Target { time, timestamp, timestamptz };

Datum read_argument(FunctionCallInfo fcinfo, Target target)
{
    Text text = text_argument(fcinfo, 0);
    Text format = text_argument(fcinfo, 1);
    const bool is_automatic = pg_strcasecmp(format, "auto") == 0;
    std::optional<Fields> fields = is_automatic ? read_epoch(text) : std::nullopt;
    TimeReader reader(text);
    if (!fields && (!is_automatic ? reader.read(format)
                                  : reader.read_any_timestamp() ||
                                        (target == Target::time && reader.read_any_time())))
        fields = reader.finish();

    Timestamp result = 0;
    int west = 0;
    if (fields && target == Target::timestamptz)
        west = fields->seconds_west ? *fields->seconds_west
                                    : DetermineTimeZoneOffset(&fields->tm, session_timezone);
    if (!fields || tm2timestamp(&fields->tm, fields->microseconds, &west, &result) != 0)
        return unreadable(fcinfo, ERRCODE_INVALID_DATETIME_FORMAT,
                          target == Target::time ? "time" : "date or timestamp", format);
    return target == Target::time ? DirectFunctionCall1(timestamp_time, TimestampGetDatum(result))
                                  : TimestampGetDatum(result);
}

} // namespace

SQL_FUNCTION(dt_snowflake_read_time)
{
    return read_argument(fcinfo, Target::time);
}

SQL_FUNCTION(dt_snowflake_read_timestamp)
{
    return read_argument(fcinfo, Target::timestamp);
}

SQL_FUNCTION(dt_snowflake_read_timestamptz)
{
    return read_argument(fcinfo, Target::timestamptz);
}

SQL_FUNCTION(dt_snowflake_from_epoch)
{
    const std::optional<Timestamp> time = from_epoch(PG_GETARG_DATUM(0), PG_GETARG_INT32(1));
    if (!time)
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("timestamp out of range"));
    PG_RETURN_TIMESTAMP(*time);
}

// The first two letters name the day.
SQL_FUNCTION(dt_snowflake_next_day)
{
    Reader name = {text_argument(fcinfo, 1)};
    name.skip_spaces();
    for (int day = 0; day < 7; day++) {
        if (!name.take({days[day], 2}))
            continue;
        const int today = j2day(PG_GETARG_DATEADT(0) % 7 + POSTGRES_EPOCH_JDATE);
        return DirectFunctionCall2(date_pli, PG_GETARG_DATUM(0),
                                   Int32GetDatum((day - today + 6) % 7 + 1));
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("day of the week \"%s\" not recognized", name.at));
    pg_unreachable();
}

} // namespace dt::dialect
