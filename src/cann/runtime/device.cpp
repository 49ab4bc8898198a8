// The life cycle of the runtime, its one device, and each thread's last error.

#include <atomic>
#include <cstdlib>
#include <utility>

#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

enum class Phase { fresh, initialised, finalised };

std::atomic<Phase> phase = Phase::fresh;
thread_local bool device_is_set = false;
thread_local aclError last_error = ACL_SUCCESS;

void check_device(std::int32_t id) {
  if (id != 0) {
    fail(ACL_ERROR_RT_INVALID_DEVICEID, {"deviceId = ", id, ", but the only device is 0"});
  }
}

}  // namespace

aclError remember(aclError status) {
  if (status != ACL_SUCCESS) last_error = status;
  return status;
}

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

const char* aclGetRecentErrMsg() { return take_recent_message(); }

aclError aclInit(const char* /*configPath*/) {
  return runtime_call(__func__, [] {
    if (phase.exchange(Phase::initialised) == Phase::initialised) {
      fail(ACL_ERROR_REPEAT_INITIALIZE, {"the runtime is already initialised"});
    }
  });
}

aclError aclFinalize() {
  return runtime_call(__func__, [] {
    if (phase.exchange(Phase::finalised) == Phase::finalised) {
      fail(ACL_ERROR_REPEAT_FINALIZE, {"the runtime is already finalised"});
    }
  });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    check_device(deviceId);
    device_is_set = true;
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return runtime_call(__func__, [&] {
    check_device(deviceId);
    finish_all_streams();
    device_is_set = false;
  });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return runtime_call(__func__, [&] {
    require(deviceId, "deviceId");
    if (!device_is_set) fail(ACL_ERROR_RT_CONTEXT_NULL, {"this thread has not set a device"});
    *deviceId = 0;
  });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return runtime_call(__func__, [&] {
    require(count, "count");
    *count = 1;
  });
}

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) {
  return std::exchange(last_error, ACL_SUCCESS);
}
