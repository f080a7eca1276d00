#include "refresh/verify.h"

#include "catalog/analysis.h"
#include "maintain/statement.h"
#include "rows/table.h"

namespace dt {

void compare_with_query(const Definition &definition, Callback<void(Text row, int64 surplus)> visit)
{
    const maintain::Program &program = maintain::program_for(definition);
    with_definition(definition, [&] {
        RowTable table(definition.relid, {}, InvalidOid);
        ChangeSorter difference(table.type(), {});
        maintain::run_once(copy_node(program.plan.query), true,
                           [&](Row row) { difference.add(row, -1); });
        table.scan([&](Row row, const ItemPointerData &) {
            difference.add(row, 1);
            return true;
        });
        TupleDesc desc = BlessTupleDesc(table.type().describe(0));
        difference.finish([&](const NetRow &net) {
            HeapTuple tuple = heap_form_tuple(desc, net.row.values, net.row.nulls);
            visit(OidOutputFunctionCall(F_RECORD_OUT, HeapTupleGetDatum(tuple)), net.weight);
        });
        table.close();
    });
}

} // namespace dt
