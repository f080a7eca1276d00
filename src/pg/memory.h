// Allocation in memory contexts. ereport() jumps over destructors, so no object may need one.
#pragma once

#include "pg/postgres.h"

namespace dt {

// Constructs a T that lives as long as the current memory context.
template <typename T, typename... Args>
T *make(Args &&...args)
{
    static_assert(std::is_trivially_destructible_v<T>);
    static_assert(alignof(T) <= MAXIMUM_ALIGNOF);
    return new (palloc(sizeof(T))) T{std::forward<Args>(args)...};
}

// A zeroed array in the current memory context.
template <typename T>
T *make_array(size_t length)
{
    static_assert(std::is_trivial_v<T>);
    return static_cast<T *>(palloc0(mul_size(sizeof(T[1]), length)));
}

inline MemoryContext make_context(const char *static_name,
                                  MemoryContext parent = CurrentMemoryContext)
{
    return AllocSetContextCreateInternal(parent, static_name, ALLOCSET_DEFAULT_SIZES);
}

// Calls body and then leave, and returns what body did. An error in body skips leave.
template <typename Body, typename Leave>
auto call_then(Body &&body, Leave &&leave)
{
    if constexpr (std::is_void_v<decltype(body())>) {
        body();
        leave();
    } else {
        auto result = body();
        leave();
        return result;
    }
}

template <typename Body>
auto in_context(MemoryContext context, Body &&body)
{
    MemoryContext previous = MemoryContextSwitchTo(context);
    return call_then(body, [&] { MemoryContextSwitchTo(previous); });
}

// Frees all that body allocates. Its result must not point there.
template <typename Body>
auto in_scratch_context(Body &&body)
{
    MemoryContext scratch = make_context("dynamic_table scratch");
    return call_then([&] { return in_context(scratch, body); },
                     [&] { MemoryContextDelete(scratch); });
}

// A reference to a callable, for parameters. It must not outlive the callable.
template <typename Signature>
class Callback;

template <typename Result, typename... Args>
class Callback<Result(Args...)> {
public:
    template <typename Callable>
    Callback(const Callable &callable)
        : callable_(&callable), call_([](const void *target, Args... args) -> Result {
              return (*static_cast<const Callable *>(target))(std::forward<Args>(args)...);
          })
    {
    }

    Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

private:
    const void *callable_;
    Result (*call_)(const void *, Args...);
};

} // namespace dt
