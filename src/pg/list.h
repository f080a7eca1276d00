// Typed access to PostgreSQL's lists and nodes.
#pragma once

#include "pg/vector.h"

namespace dt {

// for (TargetEntry *entry : each<TargetEntry>(list)), or for (Oid oid : each<Oid>(list)).
// The list must not change meanwhile.
template <typename T>
class each {
public:
    struct Iterator {
        const ListCell *cell;

        auto operator*() const
        {
            if constexpr (std::is_same_v<T, Oid>)
                return lfirst_oid(cell);
            else if constexpr (std::is_same_v<T, int>)
                return lfirst_int(cell);
            else
                return static_cast<T *>(lfirst(cell));
        }
        void operator++() { cell++; }
        bool operator==(const Iterator &) const = default;
    };

    explicit each(const List *list) : list_(list) {}
    Iterator begin() const { return {list_ ? list_->elements : nullptr}; }
    Iterator end() const { return {list_ ? list_->elements + list_->length : nullptr}; }

private:
    const List *list_;
};

template <typename T>
auto to_vector(const List *list)
{
    Vector<decltype(*each<T>(list).begin())> items;
    items.append(each<T>(list));
    return items;
}

template <typename T>
List *to_list(const Vector<T *> &items)
{
    List *list = NIL;
    for (T *item : items)
        list = lappend(list, item);
    return list;
}

// list_make1() and its kin, which use C's compound literals.
template <typename... T>
List *list_of(T *...items)
{
    List *list = NIL;
    ((list = lappend(list, items)), ...);
    return list;
}

// A node seen as another kind, once its tag has been checked.
template <typename T>
T *as(const void *node)
{
    return static_cast<T *>(const_cast<void *>(node));
}

inline Node *as_node(const void *node)
{
    return as<Node>(node);
}

template <typename T>
T *copy_node(const T *node)
{
    return static_cast<T *>(copyObjectImpl(node));
}

} // namespace dt
