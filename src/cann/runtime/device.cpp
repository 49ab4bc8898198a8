// The life cycle of the runtime, its one device, and streams. Work runs as it is submitted, so a
// stream has no state and there is never anything to wait for.

#include <atomic>

#include "cann/handles.hpp"
#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

struct Stream : Object {
  static constexpr const char* kTypeName = "aclrtStream";
};

enum class Phase { fresh, initialised, finalised };

std::atomic<Phase> phase = Phase::fresh;
thread_local bool device_is_set = false;

void check_device(std::int32_t id) {
  if (id != 0) {
    fail(ACL_ERROR_RT_INVALID_DEVICEID, {"deviceId = ", id, ", but the only device is 0"});
  }
}

}  // namespace

void check_stream(aclrtStream stream, int status) {
  if (stream != nullptr) resolve<Stream>(stream, "stream", status);
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

const char* aclGetRecentErrMsg() { return take_recent_message(); }

aclError aclInit(const char* /*configPath*/) {
  return guard(__func__, kRuntimeCodes, [] {
    if (phase.exchange(Phase::initialised) == Phase::initialised) {
      fail(ACL_ERROR_REPEAT_INITIALIZE, {"the runtime is already initialised"});
    }
  });
}

aclError aclFinalize() {
  return guard(__func__, kRuntimeCodes, [] {
    if (phase.exchange(Phase::finalised) == Phase::finalised) {
      fail(ACL_ERROR_REPEAT_FINALIZE, {"the runtime is already finalised"});
    }
  });
}

aclError aclrtSetDevice(int32_t deviceId) {
  return guard(__func__, kRuntimeCodes, [&] {
    check_device(deviceId);
    device_is_set = true;
  });
}

aclError aclrtResetDevice(int32_t deviceId) {
  return guard(__func__, kRuntimeCodes, [&] {
    check_device(deviceId);
    device_is_set = false;
  });
}

aclError aclrtGetDevice(int32_t* deviceId) {
  return guard(__func__, kRuntimeCodes, [&] {
    require(deviceId, "deviceId");
    if (!device_is_set) fail(ACL_ERROR_RT_CONTEXT_NULL, {"this thread has not set a device"});
    *deviceId = 0;
  });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guard(__func__, kRuntimeCodes, [&] {
    require(count, "count");
    *count = 1;
  });
}

aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }

aclError aclrtCreateStream(aclrtStream* stream) {
  return guard(__func__, kRuntimeCodes, [&] {
    require(static_cast<void*>(stream), "stream");
    *stream = open_handle(std::make_shared<Stream>());
  });
}

aclError aclrtDestroyStream(aclrtStream stream) {
  return guard(__func__, kRuntimeCodes, [&] {
    resolve<Stream>(stream, "stream", ACL_ERROR_RT_STREAM_CONTEXT);
    close_handle(stream);
  });
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
  return guard(__func__, kRuntimeCodes, [&] { check_stream(stream, ACL_ERROR_RT_STREAM_CONTEXT); });
}
