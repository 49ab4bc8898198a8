#pragma once

// What the Python face needs beyond axisfold/threads.hpp. cpu/threads/count.hpp describes each.

namespace axisfold::api {

int default_thread_count();
void set_default_thread_count(int count);
void follow_thread_limit(int (*limit)());
int requested_thread_count();
bool is_forked_child();

}  // namespace axisfold::api
