// Refreshes go round the same tables again and again. If their plans don't all fit, evicting the
// least recently used one would always evict the one that is needed next. So the cache evicts the
// plan whose next use seems furthest off, judging by the interval between its last two.
#include "engine/plan_cache.h"

#include "pg/invalidation.h"

namespace dt::engine {
namespace {

// Each lookup and each invalidation visits all plans, however small they are.
constexpr size_t max_plans = 512;
constexpr size_t max_evictions_remembered = 4096;

int max_kilobytes = 64 * 1024;

// Time is counted in the transactions that have used the cache.
using Time = uint64;
Time now = 1;

struct Entry {
    Oid relid;
    bool is_for_key;
    CompiledPlan *compiled = nullptr;
    size_t bytes = 0; // as of when it was last unpinned
    Time last_use = 0;
    Time previous_use = 0; // or 0 if it has had only one

    void note_use()
    {
        if (last_use != now)
            previous_use = std::exchange(last_use, now);
    }

    // A plan that is overdue seems the further off, the longer it has been idle.
    Time time_to_next_use() const
    {
        if (previous_use == 0)
            return std::numeric_limits<Time>::max();
        const Time expected = last_use + (last_use - previous_use);
        return expected >= now ? expected - now : now - last_use;
    }
};

Vector<Entry> entries; // the most recently used last
Vector<Entry> evicted; // without their plans, and the latest last
Vector<CompiledPlan *> pinned;
bool is_used_in_transaction = false;
uint64 invalidations;

template <typename T>
void keep(Vector<T> &list, T item)
{
    in_context(TopMemoryContext, [&] { list.push_back(item); });
}

Entry take(Vector<Entry> &list, Entry *place)
{
    const Entry entry = *place;
    std::copy(place + 1, list.end(), place);
    list.pop_back();
    return entry;
}

Entry *find_entry(Vector<Entry> &list, Oid relid, bool is_for_key)
{
    Entry *found = std::ranges::find_if(list, [&](const Entry &entry) {
        return entry.relid == relid && entry.is_for_key == is_for_key;
    });
    return found == list.end() ? nullptr : found;
}

// A pinned plan is left for the transaction to free.
void evict(Entry *place)
{
    Entry entry = take(entries, place);
    const CompiledPlan *compiled = std::exchange(entry.compiled, nullptr);
    if (std::ranges::count(pinned, compiled))
        MemoryContextSetParent(compiled->context, TopTransactionContext);
    else
        MemoryContextDelete(compiled->context);
    if (evicted.size() == max_evictions_remembered)
        take(evicted, evicted.begin());
    keep(evicted, entry);
}

// Among equals it is the most recently used, since a run takes its tables in turn.
Entry *choose_victim()
{
    Entry *victim = nullptr;
    for (Entry &entry : entries)
        if ((!victim || entry.time_to_next_use() >= victim->time_to_next_use()) &&
            !pinned.contains(entry.compiled))
            victim = &entry;
    return victim;
}

bool is_too_large()
{
    size_t bytes = 0;
    for (const Entry &entry : entries)
        bytes += entry.bytes;
    return entries.size() > max_plans || bytes > static_cast<size_t>(max_kilobytes) * 1024;
}

// This is not done when a plan is unpinned, since the same plan is often wanted again at once.
void shrink()
{
    while (Entry *victim = is_too_large() ? choose_victim() : nullptr)
        evict(victim);
}

// Leaves the first pins. A plan grows while it is pinned, by the statements that it prepares.
void unpin_after(size_t count)
{
    for (; pinned.size() > count; pinned.pop_back())
        if (Entry *entry = std::ranges::find(entries, pinned.back(), &Entry::compiled);
            entry != entries.end())
            entry->bytes = MemoryContextMemAllocated(entry->compiled->context, true);
}

void on_transaction(XactEvent event, void *)
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
        event == XACT_EVENT_PRE_PREPARE || !std::exchange(is_used_in_transaction, false))
        return;
    unpin_after(0);
    now++;
}

void on_relation_change(Datum, Oid relid)
{
    invalidations++;
    for (const Entry &entry : entries)
        if (CompiledPlan *compiled = entry.compiled;
            !OidIsValid(relid) || relid == any_object_relid || relid == compiled->relid ||
            compiled->plan.watched.contains(relid) || compiled->state_tables.contains(relid) ||
            compiled->copy_tables.any([&](const CopyTable &copy) { return copy.relid == relid; }))
            compiled->is_stale = true;
}

void watch_for_changes()
{
    static bool watching;
    if (std::exchange(watching, true))
        return;
    RegisterXactCallback(on_transaction, nullptr);
    CacheRegisterRelcacheCallback(on_relation_change, 0);
    // Plans also depend on functions, enums, roles and privileges, whose changes send no relcache
    // invalidation. Any such change invalidates all plans.
    for (int cache : {PROCOID, ENUMOID, AUTHOID, AUTHMEMROLEMEM, DATABASEOID, NAMESPACEOID})
        CacheRegisterSyscacheCallback(
            cache, [](Datum, int, uint32) { on_relation_change(0, InvalidOid); }, 0);
}

// Taking a lock processes invalidations, so the plan may go stale at any of these steps.
CompiledPlan *find_valid_plan(Oid relid, bool is_for_key)
{
    AcceptInvalidationMessages();
    const Entry *entry = find_entry(entries, relid, is_for_key);
    if (!entry)
        return nullptr;
    CompiledPlan *compiled = entry->compiled;
    for (size_t i = 0; i < compiled->plan.watched.size() && !compiled->is_stale; i++)
        LockRelationOid(compiled->plan.watched[i], AccessShareLock);
    return compiled->is_stale ? nullptr : compiled;
}

void evict_stale_plans()
{
    for (size_t i = entries.size(); i-- > 0;)
        if (entries[i].compiled->is_stale)
            evict(&entries[i]);
}

void add_plan(Oid relid, bool is_for_key, Callback<CompiledPlan *()> compile)
{
    // A plan may reflect only part of an invalidation that arrives while it is compiled. Such a
    // plan is used this once, and not again.
    const uint64 invalidations_before = invalidations;
    CompiledPlan *compiled = compile();
    compiled->is_stale = invalidations != invalidations_before;

    // Compiling may have run a function that asked for the same plan.
    if (Entry *other = find_entry(entries, relid, is_for_key))
        evict(other);
    Entry *former = find_entry(evicted, relid, is_for_key);
    Entry entry = former ? take(evicted, former) : Entry{relid, is_for_key};
    entry.compiled = compiled;
    entry.bytes = MemoryContextMemAllocated(compiled->context, true);
    keep(entries, entry);
    MemoryContextSetParent(compiled->context, TopMemoryContext);
}

} // namespace

CompiledPlan &cached_plan(Oid relid, bool is_for_key, Callback<CompiledPlan *()> compile)
{
    watch_for_changes();
    is_used_in_transaction = true;
    if (!find_valid_plan(relid, is_for_key)) {
        evict_stale_plans();
        add_plan(relid, is_for_key, compile);
    }
    Entry entry = take(entries, find_entry(entries, relid, is_for_key));
    entry.note_use();
    entries.push_back(entry);
    if (!pinned.contains(entry.compiled))
        keep(pinned, entry.compiled);
    shrink();
    return *entry.compiled;
}

void with_temporary_pins(Callback<void()> body)
{
    const size_t count = pinned.size();
    body();
    unpin_after(count);
}

uint64 count_invalidations()
{
    watch_for_changes();
    return invalidations;
}

void init_plan_cache()
{
    DefineCustomIntVariable("dynamic_table.plan_cache_size",
                            "Sets the memory in which each process keeps the plans of refreshes.",
                            "A table whose plan does not fit is planned again for each refresh.",
                            &max_kilobytes, max_kilobytes, 0, MAX_KILOBYTES, PGC_USERSET,
                            GUC_UNIT_KB, nullptr, nullptr, nullptr);
}

} // namespace dt::engine
