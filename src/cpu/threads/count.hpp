#pragma once

// How many threads the process may use. docs/reference/threads.md has the rules.

namespace axisfold::cpu {

/// Overrides the default count, and any limit that it follows.
void choose_thread_count(int count);

/// The count that stands in for OMP_NUM_THREADS, as threadpoolctl reads and writes it.
int default_thread_count();
void set_default_thread_count(int count);

/// Makes the default count no higher than what `limit` returns on the calling thread.
void follow_thread_limit(int (*limit)());

/// What the program has asked for, or else `kMaxThreads`. The CPUs play no part in it.
int requested_thread_count();

/// How many threads a call from this thread may use, if its context does not say.
int process_thread_count();

/// Whether this process is a copy made by `fork`, and so lacks its parent's threads.
bool is_forked_child();

}  // namespace axisfold::cpu
