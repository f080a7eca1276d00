#include "scheduler/events.h"

#include "pg/extension.h"
#include "refresh/pipeline.h"

namespace dt {

void announce(Event event, Oid relid, Text detail)
{
    static constexpr struct {
        Text name;
        Text predicate;
    } wordings[] = {{"refresh_failed", "could not be refreshed"},
                    {"upstream_failed", "waits for a table that could not be refreshed"},
                    {"suspended", "was suspended"},
                    {"lag_missed", "has missed its target lag"}};
    const PipelineNode *node = find_node(relid);
    if (!node)
        return;
    const auto &wording = wordings[static_cast<int>(event)];
    ereport(LOG, errmsg("dynamic table %s %s", node->name, wording.predicate),
            errdetail_internal("%s", detail), errhidestmt(true));

    StringBuilder message;
    message << R"({"event": ")" << wording.name << R"(", "table": )";
    escape_json(message.info(), node->name);
    Async_Notify(extension_name, (message << '}').text());
}

void log_error(Text activity, const ErrorData *error)
{
    ereport(LOG, errcode(error->sqlerrcode),
            errmsg("%s could not %s: %s", MyBgworkerEntry->bgw_type, activity, error->message),
            errhidestmt(true));
}

} // namespace dt
