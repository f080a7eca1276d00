// A counter's low bits count the transactions that are committing a change, and its high bits those
// that have finished doing so.
#include "runtime/activity.h"

#include "pg/hook.h"
#include "pg/invalidation.h"
#include "runtime/shared_memory.h"

namespace dt {
namespace {

constexpr uint32 table_slots = 4096;
constexpr uint32 database_slots = 256;
constexpr uint32 cluster_slot = table_slots + database_slots;
constexpr uint32 all_slots = cluster_slot + 1;
constexpr uint64 one_finished = 1 << 20; // more than there can be processes

Shared<pg_atomic_uint64> counters(
    "dynamic_table activity", []() -> int { return all_slots; },
    [] {
        for (pg_atomic_uint64 &counter : counters)
            pg_atomic_init_u64(&counter, 0);
    });

// For each process, the database whose next change it waits for.
Shared<pg_atomic_uint32> waiters(
    "dynamic_table waiters", [] { return MaxBackends; },
    [] {
        for (pg_atomic_uint32 &waiter : waiters)
            pg_atomic_init_u32(&waiter, InvalidOid);
    });

Shared<pg_atomic_uint32> has_waiters(
    "dynamic_table awaited databases", []() -> int { return database_slots; },
    [] {
        for (pg_atomic_uint32 &flag : has_waiters)
            pg_atomic_init_u32(&flag, 0);
    });

Hook<object_access_hook_type> access_hook;

// The counters that this transaction will change. A commit must not fail for want of memory.
struct {
    std::array<bool, all_slots> is_listed;
    std::array<uint16, all_slots> slots;
    size_t count;
    bool committing;
} touched;

uint32 table_slot(Oid leaf)
{
    return (murmurhash32(MyDatabaseId) + leaf) % table_slots;
}

uint32 database_slot(Oid database)
{
    return murmurhash32(database) % database_slots;
}

ActivityStamp read_stamp(uint32 slot)
{
    if (!counters)
        return std::nullopt;
    pg_memory_barrier();
    const uint64 counter = pg_atomic_read_u64(&counters[slot]);
    pg_memory_barrier();
    return counter % one_finished == 0 ? ActivityStamp(counter) : std::nullopt;
}

void touch(uint32 slot)
{
    if (!counters || touched.is_listed[slot])
        return;
    touched.is_listed[slot] = true;
    touched.slots[touched.count++] = static_cast<uint16>(slot);
    if (touched.committing)
        pg_atomic_fetch_add_u64(&counters[slot], 1);
}

void wake_waiters(uint32 slot)
{
    pg_atomic_uint32 *flag = &has_waiters[slot];
    if (!pg_atomic_read_u32(flag) || !pg_atomic_exchange_u32(flag, 0))
        return;
    for (int process = 0; process < MaxBackends; process++) {
        pg_atomic_uint32 *waiter = &waiters[process];
        const Oid database = pg_atomic_read_u32(waiter);
        if (!OidIsValid(database) || database_slot(database) != slot)
            continue;
        pg_atomic_exchange_u32(waiter, InvalidOid);
        SetLatch(&ProcGlobal->allProcs[process].procLatch);
    }
}

void begin_commit()
{
    touched.committing = true;
    for (uint16 slot : std::span(touched.slots.data(), touched.count))
        pg_atomic_fetch_add_u64(&counters[slot], 1);
}

void end_transaction()
{
    const bool concerns_all = touched.is_listed[cluster_slot];
    for (uint16 slot : std::span(touched.slots.data(), touched.count)) {
        touched.is_listed[slot] = false;
        if (touched.committing)
            pg_atomic_fetch_add_u64(&counters[slot], one_finished - 1);
    }
    if (touched.committing && concerns_all)
        for (uint32 slot = 0; slot < database_slots; slot++)
            wake_waiters(slot);
    else if (touched.committing && touched.count > 0)
        wake_waiters(database_slot(MyDatabaseId));
    touched.count = 0;
    touched.committing = false;
}

void on_transaction(XactEvent event, void *)
{
    if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
        return;
    const CatalogChanges changes = pending_catalog_changes();
    if (changes.in_database || event == XACT_EVENT_PRE_PREPARE)
        note_database_change();
    if (changes.in_cluster)
        touch(cluster_slot);
    begin_commit();
}

// This comes after a commit has sent its invalidations, whereas XACT_EVENT_COMMIT comes before. A
// refresh that starts under the new stamp can then not be using a plan that the commit outdated.
void on_resource_release(ResourceReleasePhase phase, bool, bool, void *)
{
    if (phase == RESOURCE_RELEASE_AFTER_LOCKS &&
        CurrentResourceOwner == TopTransactionResourceOwner)
        end_transaction();
}

// Nothing warns us that a prepared transaction is ending, so those that have not are in the stamp.
// One in another database may have altered a role.
uint64 hash_prepared_transactions()
{
    uint64 hash = 0;
    for (const PGPROC &process : std::span(PreparedXactProcs, max_prepared_xacts)) {
        const TransactionId xid = process.xid;
        if (TransactionIdIsNormal(xid) && TransactionIdIsInProgress(xid))
            hash += hash_bytes_uint32_extended(xid, 0);
    }
    return hash;
}

void on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
    access_hook.call_next(access, catalog, object, column, argument);
    if (access == OAT_POST_CREATE || access == OAT_POST_ALTER || access == OAT_DROP)
        announce_object_change(catalog, object);
}

} // namespace

ActivityStamp tables_activity(const Vector<Oid> &leaves)
{
    // Stamps only rise, so their sum stays the same only if they all do.
    uint64 sum = 0;
    for (Oid leaf : leaves) {
        const ActivityStamp stamp = read_stamp(table_slot(leaf));
        if (!stamp)
            return std::nullopt;
        sum += *stamp;
    }
    return sum;
}

ActivityStamp database_activity()
{
    const ActivityStamp stamp = read_stamp(table_slots + database_slot(MyDatabaseId));
    const ActivityStamp cluster_stamp = read_stamp(cluster_slot);
    if (!stamp || !cluster_stamp)
        return std::nullopt;
    return *stamp + *cluster_stamp + hash_prepared_transactions();
}

void wake_on_next_change()
{
    if (!counters)
        return;
    pg_atomic_exchange_u32(&waiters[MyProc - ProcGlobal->allProcs], MyDatabaseId);
    pg_atomic_exchange_u32(&has_waiters[database_slot(MyDatabaseId)], 1);
}

void note_table_change(Oid leaf)
{
    touch(table_slot(leaf));
}

void note_database_change()
{
    touch(table_slots + database_slot(MyDatabaseId));
}

void note_prepared_commit()
{
    touch(cluster_slot);
}

void init_activity()
{
    access_hook.install(object_access_hook, on_object_access);
    if (!process_shared_preload_libraries_in_progress)
        return;
    counters.request();
    waiters.request();
    has_waiters.request();
    RegisterXactCallback(on_transaction, nullptr);
    RegisterResourceReleaseCallback(on_resource_release, nullptr);
}

} // namespace dt
