// Streams, and their limits on cores. Work runs as it is submitted, unless streams are late: it
// then waits for a synchronisation, which is as long as it could wait on a card.

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "cann/handles.hpp"
#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

struct Stream : Object {
  static constexpr const char* kTypeName = "aclrtStream";
};

// These are by handle, and so hold the default stream, which has no object, under null.

std::mutex waiting_mutex;  // Held while late work runs, so that no other thread overtakes it.
std::map<aclrtStream, std::vector<std::function<void()>>> waiting;
std::map<aclrtStream, std::exception_ptr> unreported_failures;

std::mutex limits_mutex;
std::map<aclrtStream, int> core_limits;
thread_local std::optional<aclrtStream> limiting_stream;

void check_live(aclrtStream stream) { check_stream(stream, ACL_ERROR_RT_STREAM_CONTEXT); }

/// A failure drops the work behind it, and is kept for the next synchronisation.
void run_waiting(aclrtStream stream) {
  const auto queue = waiting.extract(stream);
  if (queue.empty()) return;
  try {
    for (const auto& work : queue.mapped()) work();
  } catch (...) {
    unreported_failures.emplace(stream, std::current_exception());
  }
}

void synchronize(aclrtStream stream) {
  const std::lock_guard lock(waiting_mutex);
  run_waiting(stream);
  if (const auto failure = unreported_failures.extract(stream)) {
    std::rethrow_exception(failure.mapped());
  }
}

int cores_of(aclrtStream stream, int on_chip) {
  const std::lock_guard lock(limits_mutex);
  const auto limit = core_limits.find(stream);
  return limit == core_limits.end() ? on_chip : std::min(limit->second, on_chip);
}

void lift_limit(aclrtStream stream) {
  const std::lock_guard lock(limits_mutex);
  core_limits.erase(stream);
}

}  // namespace

void check_stream(aclrtStream stream, int status) {
  if (stream != nullptr) resolve<Stream>(stream, "stream", status);
}

bool streams_are_late() {
  const std::string_view mode = setting("AXISFOLD_STREAMS");
  if (!mode.empty() && mode != "late") {
    refuse({"AXISFOLD_STREAMS = \"", std::string(mode), "\", but must be late or unset"});
  }
  return !mode.empty();
}

void submit(aclrtStream stream, std::function<void()> work) {
  const bool late = streams_are_late();
  std::unique_lock lock(waiting_mutex);
  if (late) return waiting[stream].push_back(std::move(work));
  run_waiting(stream);
  lock.unlock();
  work();
}

void finish_all_streams() {
  const std::lock_guard lock(waiting_mutex);
  while (!waiting.empty()) run_waiting(waiting.begin()->first);
}

int cores_of_thread(int on_chip) {
  return limiting_stream ? cores_of(*limiting_stream, on_chip) : on_chip;
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

aclError aclrtCreateStream(aclrtStream* stream) {
  return runtime_call(__func__, [&] {
    require(static_cast<void*>(stream), "stream");
    *stream = open_handle(std::make_shared<Stream>());
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    resolve<Stream>(stream, "stream", ACL_ERROR_RT_STREAM_CONTEXT);
    close_handle(stream);
    lift_limit(stream);
    synchronize(stream);
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    check_live(stream);
    synchronize(stream);
  });
}

aclError aclrtSynchronizeDevice() {
  return runtime_call(__func__, [] {
    finish_all_streams();
    const std::lock_guard lock(waiting_mutex);
    const auto failures = std::exchange(unreported_failures, {});
    if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
  });
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value) {
  return runtime_call(__func__, [&] {
    check_live(stream);
    if (const int most = vector_cores(type); value == 0 || std::cmp_greater(value, most)) {
      refuse({"value = ", value, ", but must be from 1 to ", most});
    }
    const std::lock_guard lock(limits_mutex);
    core_limits[stream] = static_cast<int>(value);
  });
}

aclError aclrtResetStreamResLimit(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    check_live(stream);
    lift_limit(stream);
  });
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    check_live(stream);
    limiting_stream = stream;
  });
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream) {
  return runtime_call(__func__, [&] {
    check_live(stream);
    if (limiting_stream == stream) limiting_stream.reset();
  });
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return runtime_call(__func__, [&] {
    require(value, "value");
    *value = cores_of_thread(vector_cores(type));
  });
}
