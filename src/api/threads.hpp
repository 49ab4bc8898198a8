#pragma once

// What the library and its Python face need beyond axisfold/threads.hpp. cpu/threads/count.hpp
// describes the first five.

#include <cstdint>
#include <functional>

namespace axisfold::api {

int default_thread_count();
void set_default_thread_count(int count);
void follow_thread_limit(int (*limit)());
int requested_thread_count();
bool is_forked_child();

/// Calls `body(item)` for each item, on all threads. Each reads about `bytes`, and the calls that
/// it makes stay on its own thread. If any throws, the exception of the first such item is
/// rethrown.
void for_each_item(std::int64_t items, std::int64_t bytes,
                   const std::function<void(std::int64_t)>& body);

}  // namespace axisfold::api
