// Reading the system catalogs without a lock on the object. Any lookup may process an invalidation
// for a concurrent DROP, so these return copies, and nothing for an object that is gone.
#pragma once

#include "pg/list.h"
#include "pg/text.h"

extern "C" {
#include <access/heaptoast.h>
}

namespace dt {

template <typename Form>
const Form *form_of(HeapTuple tuple)
{
    return tuple ? as<Form>(GETSTRUCT(tuple)) : nullptr;
}

template <typename Form>
const Form *find_form(int cache, Oid object)
{
    return form_of<Form>(SearchSysCacheCopy1(cache, ObjectIdGetDatum(object)));
}

// The rows whose first key in the cache is this one.
template <typename Form>
Vector<const Form *> find_forms(int cache, Datum key)
{
    CatCList *list = SearchSysCacheList1(cache, key);
    Vector<const Form *> forms;
    for (CatCTup *member : std::span(list->members, list->n_members))
        forms.push_back(form_of<Form>(heap_copytuple(&member->tuple)));
    ReleaseSysCacheList(list);
    return forms;
}

// Whether the row was written by another transaction, which the snapshot does not see.
inline bool is_newer_than(HeapTuple row, Snapshot snapshot)
{
    const TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);
    return !TransactionIdIsCurrentTransactionId(writer) && XidInMVCCSnapshot(writer, snapshot);
}

// A column of type text or pg_node_tree, or null.
inline Text text_attribute(int cache, HeapTuple tuple, AttrNumber attribute)
{
    bool is_null = false;
    const Datum value = SysCacheGetAttr(cache, tuple, attribute, &is_null);
    return is_null ? nullptr : TextDatumGetCString(value);
}

// Conditions of a scan, on a column of the table.
ScanKeyData oid_equals(AttrNumber column, Oid value);
ScanKeyData name_equals(AttrNumber column, Text value);

// Visits the rows that meet the conditions, which are on the index's leading columns. Without an
// index it reads the whole table. A null snapshot is that of the caches. A row lasts for its visit.
void scan_rows(Relation table, Oid index, Vector<ScanKeyData> conditions, Snapshot snapshot,
               Callback<void(HeapTuple)> visit);

// Copies of those rows of a catalog. No lock is kept.
Vector<HeapTuple> scan_catalog(Oid catalog, Oid index, const Vector<ScanKeyData> &conditions,
                               Snapshot snapshot = nullptr);

// The same for one condition, that the OID in the column compares with the value as by F_OIDEQ or
// F_OIDGE.
Vector<HeapTuple> scan_catalog(Oid catalog, Oid index, AttrNumber column, RegProcedure comparison,
                               Oid value, Snapshot snapshot = nullptr);

template <typename Form>
Vector<const Form *> scan_forms(Oid catalog, Oid index, const Vector<ScanKeyData> &conditions,
                                Snapshot snapshot = nullptr)
{
    return scan_catalog(catalog, index, conditions, snapshot).map(form_of<Form>);
}

} // namespace dt
