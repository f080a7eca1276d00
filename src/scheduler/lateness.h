// Which missed lags are news: the first of each spell, and at most one a minute for a table.
#pragma once

#include "scheduler/schedule.h"

namespace dt {

class Lateness {
public:
    // The same knowledge, for a schedule that has been loaded anew.
    Lateness carried_over(const Schedule &from, const Schedule &to, TimestampTz now) const;

    Vector<Oid> find_news(const Schedule &schedule, TimestampTz now);

private:
    struct Table {
        TimestampTz silent_until;
        bool is_announced = false;
    };

    static Table fresh(const ScheduledTable &table, TimestampTz now);

    Vector<Table> tables_;
};

} // namespace dt
