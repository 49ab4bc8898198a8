// The stand-in runtime, and the objects that aclnn calls take.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <thread>

#include "aclnn/aclnn_base.h"
#include "cann/status_rows.hpp"

namespace client {
namespace {

TEST(Runtime, LifeCycleDevicesAndStreams) {
  std::int32_t device = -1;
  std::uint32_t count = 0;
  aclrtStream stream = nullptr;
  take_message();
  expect_rows({
      ROW(aclInit(nullptr), 0, ""),
      ROW(aclInit(nullptr), 100002, "aclInit: the runtime is already initialised"),
      ROW(aclFinalize(), 0, ""),
      ROW(aclFinalize(), 100037, "already finalised"),
      ROW(aclInit(""), 0, ""),
      ROW(aclnnInit(nullptr), 0, ""),
      ROW(aclrtGetDeviceCount(nullptr), 100000, "count is null"),
      ROW(aclrtGetDeviceCount(&count), 0, ""),
      ROW(aclrtGetDevice(&device), 107002, "has not set a device"),
      ROW(aclrtSetDevice(1), 107001, "deviceId = 1"),
      ROW(aclrtSetDevice(-1), 107001, "deviceId = -1"),
      ROW(aclrtSetDevice(0), 0, ""),
      ROW(aclrtGetDevice(nullptr), 100000, "deviceId is null"),
      ROW(aclrtGetDevice(&device), 0, ""),
      ROW(aclrtCreateStream(nullptr), 100000, "stream is null"),
      ROW(aclrtCreateStream(&stream), 0, ""),
      ROW(aclrtSynchronizeStream(stream), 0, ""),
      ROW(aclrtSynchronizeStream(nullptr), 0, ""),
      ROW(aclrtSynchronizeDevice(), 0, ""),
      ROW(aclrtDestroyStream(nullptr), 100000, "stream is null"),
      ROW(aclrtDestroyStream(stream), 0, ""),
      ROW(aclrtDestroyStream(stream), 107003, "not a live aclrtStream"),
      ROW(aclrtSynchronizeStream(stream), 107003, "not a live aclrtStream"),
      ROW(aclrtMemcpyAsync(&count, 4, &device, 4, ACL_MEMCPY_DEFAULT, stream), 107003,
          "stream = 0x"),
      ROW(aclrtResetDevice(3), 107001, "deviceId = 3"),
      ROW(aclrtResetDevice(0), 0, ""),
      ROW(aclrtGetDevice(&device), 107002, "has not set a device"),
      ROW(aclnnFinalize(), 0, ""),
      ROW(aclFinalize(), 0, ""),
  });
  EXPECT_EQ(device, 0);
  EXPECT_EQ(count, 1U);
}

TEST(Runtime, Memory) {
  constexpr aclrtMemMallocPolicy kPolicy = ACL_MEM_MALLOC_HUGE_FIRST;
  constexpr aclrtMemcpyKind kKind = ACL_MEMCPY_DEFAULT;
  void* device = nullptr;
  void* host = nullptr;
  char text[16] = "abcdefgh";
  take_message();
  expect_rows({
      ROW(aclrtMalloc(nullptr, 8, kPolicy), 100000, "devPtr is null"),
      ROW(aclrtMalloc(&device, 0, kPolicy), 100000, "size = 0"),
      ROW(aclrtMalloc(&device, SIZE_MAX, kPolicy), 207001, "size = 18446744073709551615"),
      ROW(aclrtMallocHost(nullptr, 8), 100000, "hostPtr is null"),
      ROW(aclrtMallocHost(&host, 0), 100000, "size = 0"),
      ROW(aclrtMalloc(&device, 8, kPolicy), 0, ""),
      ROW(aclrtMallocHost(&host, 8), 0, ""),
      ROW(aclrtMemcpy(device, 8, text, 8, ACL_MEMCPY_HOST_TO_DEVICE), 0, ""),
      ROW(aclrtMemset(device, 8, 'x', 2), 0, ""),
      // None of the rows from here to the next copy may write.
      ROW(aclrtMemcpy(nullptr, 0, nullptr, 0, kKind), 0, ""),
      ROW(aclrtMemcpy(nullptr, 8, text, 8, kKind), 100000, "dst is null"),
      ROW(aclrtMemcpy(device, 8, nullptr, 8, kKind), 100000, "src is null"),
      ROW(aclrtMemcpy(device, 4, text, 8, kKind), 107000, "count = 8 exceeds destMax = 4"),
      ROW(aclrtMemcpy(device, 16, text, 9, kKind), 107000, "ends after 8"),
      ROW(aclrtMemcpy(text, 16, static_cast<char*>(device) + 2, 7, kKind), 107000, "ends after 6"),
      ROW(aclrtMemcpyAsync(device, 4, text, 8, kKind, nullptr), 107000, "count = 8"),
      ROW(aclrtMemset(nullptr, 8, 0, 8), 100000, "devPtr is null"),
      ROW(aclrtMemset(device, 4, 0, 8), 107000, "count = 8 exceeds maxCount = 4"),
      ROW(aclrtMemset(device, 16, 0, 9), 107000, "ends after 8"),
      ROW(aclrtMemcpyAsync(host, 8, device, 8, ACL_MEMCPY_DEVICE_TO_HOST, nullptr), 0, ""),
      ROW(aclrtMemcpy(text, 16, host, 8, ACL_MEMCPY_HOST_TO_HOST), 0, ""),
      ROW(aclrtFree(nullptr), 100000, "devPtr is null"),
      ROW(aclrtFreeHost(nullptr), 100000, "hostPtr is null"),
      ROW(aclrtFree(text), 107000, "not a live block from aclrtMalloc"),
      ROW(aclrtFree(host), 107000, "not a live block from aclrtMalloc"),
      ROW(aclrtFreeHost(device), 107000, "not a live block from aclrtMallocHost"),
      ROW(aclrtFree(device), 0, ""),
      ROW(aclrtFree(device), 107000, "not a live block"),
      ROW(aclrtFreeHost(host), 0, ""),
  });
  EXPECT_STREQ(text, "xxcdefgh");
  for (std::size_t size = 1; size < 200; size += 13) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocate(size).get()) % 64, 0U);
  }
}

TEST(Runtime, TensorsAndArrays) {
  const std::int64_t dims[] = {2};
  const auto create = [](const std::int64_t* view, int rank, const std::int64_t* stored,
                         int stored_rank) {
    return aclCreateTensor(view, rank, aclDataType::ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, stored,
                           stored_rank, nullptr);
  };
  const aclTensor* scalar = create(nullptr, 0, nullptr, 0);
  const aclIntArray* array = aclCreateIntArray(dims, 1);
  ASSERT_TRUE(scalar != nullptr && array != nullptr);
  take_message();
  expect_rows({
      ROW(create(nullptr, 1, dims, 1) == nullptr, true, "viewDims is null"),
      ROW(create(dims, 1, nullptr, 1) == nullptr, true, "storageDims is null"),
      ROW(create(dims, 65, dims, 1) == nullptr, true, "viewDimsNum = 65"),
      ROW(aclCreateIntArray(nullptr, 1) == nullptr, true, "value is null"),
      ROW(aclCreateIntArray(dims, UINT64_MAX) == nullptr, true, "size = 18446744073709551615"),
      ROW(aclDestroyTensor(nullptr), 0, ""),
      ROW(aclDestroyIntArray(nullptr), 0, ""),
      ROW(aclDestroyTensor(reinterpret_cast<const aclTensor*>(array)), 161002, "not a live"),
      ROW(aclDestroyTensor(scalar), 0, ""),
      ROW(aclDestroyTensor(scalar), 161002, "not a live aclTensor"),
      ROW(aclDestroyIntArray(array), 0, ""),
      ROW(aclDestroyIntArray(array), 161002, "not a live aclIntArray"),
      ROW(aclDataTypeSize(ACL_BOOL), 1, ""),
      ROW(aclDataTypeSize(ACL_BF16), 2, ""),
      ROW(aclDataTypeSize(ACL_COMPLEX128), 16, ""),
      ROW(aclDataTypeSize(ACL_STRING), 0, ""),
      ROW(aclDataTypeSize(static_cast<aclDataType>(5)), 0, ""),
  });
}

TEST(Runtime, AMessageBelongsToItsThreadAndLastsUntilTheNextRead) {
  aclrtSetDevice(5);
  std::thread([] {
    EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
    aclrtSetDevice(6);
  }).join();
  const char* message = aclGetRecentErrMsg();
  aclrtSetDevice(7);
  EXPECT_STREQ(message, "aclrtSetDevice: deviceId = 5, but the only device is 0");
  EXPECT_NE(aclGetRecentErrMsg(), nullptr);
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST(Runtime, ConvertsEveryFloat16AndRoundsEveryTieToEven) {
  // By definition, and with 0x7c00 as 65536, which is where rounding overflows.
  const auto value_of = [](int bits) {
    const int exponent = bits / 1024;
    return std::ldexp(static_cast<float>(bits % 1024 + (exponent > 0 ? 1024 : 0)),
                      std::max(exponent, 1) - 25);
  };
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float value = value_of(bits);
    const float tie = (value + value_of(bits + 1)) / 2;
    ASSERT_TRUE(aclFloat16ToFloat(bits) == value && aclFloat16ToFloat(bits | 0x8000) == -value &&
                aclFloatToFloat16(value) == bits && aclFloatToFloat16(-value) == (bits | 0x8000) &&
                aclFloatToFloat16(tie) == bits + bits % 2 &&
                aclFloatToFloat16(std::nextafter(tie, 0.0F)) == bits &&
                aclFloatToFloat16(std::nextafter(tie, INFINITY)) == bits + 1)
        << bits;
  }
  EXPECT_TRUE(std::signbit(aclFloat16ToFloat(0x8000)));
  EXPECT_EQ(aclFloat16ToFloat(0xfc00), -INFINITY);
  EXPECT_EQ(aclFloatToFloat16(1e30F), 0x7c00);
  EXPECT_TRUE(std::isnan(aclFloat16ToFloat(0x7c01)));
  EXPECT_TRUE(std::isnan(aclFloat16ToFloat(aclFloatToFloat16(NAN))));
}

}  // namespace
}  // namespace client
