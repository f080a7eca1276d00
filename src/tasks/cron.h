// Schedules of the form "minute hour day-of-month month day-of-week zone".
#pragma once

#include "pg/text.h"

namespace dt {

class Cron {
public:
    // A bad line is SQLSTATE 22023, and the error names the part at fault.
    explicit Cron(Text line);

    // The first time after this one at which the zone's clocks match.
    //
    // When the clocks change, a line that names its hours still fires once for each: a time that is
    // skipped, at the change, and one that is repeated, the first time round. A line for every hour
    // goes by the time that passes.
    TimestampTz next_after(TimestampTz time) const;

private:
    bool matches_day(int julian_day) const;
    std::optional<pg_time_t> first_match(pg_time_t from) const;

    // A bit for each value.
    uint64 minutes_;
    uint64 hours_;
    uint64 days_;
    uint64 months_;
    uint64 weekdays_;
    bool either_day_; // both day fields are restricted, and one that matches is enough
    pg_tz *zone_;
};

} // namespace dt
