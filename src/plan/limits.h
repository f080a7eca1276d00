// Past these, a query is not maintained incrementally. docs/incremental.md states them.
#pragma once

namespace dt::plan {

inline constexpr int most_query_depth = 64;
inline constexpr int most_table_references = 128;
inline constexpr int most_stages = 4000;

} // namespace dt::plan
