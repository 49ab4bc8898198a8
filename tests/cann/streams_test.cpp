// What a card's runtime does and the CPU never would: refuse a launch, run a stream late, and limit
// its cores. Each test runs through both libraries.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

#include "cann/status_rows.hpp"
#include "cann_ops_blas.h"

namespace client {
namespace {

class Streams : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    set("AXISFOLD_SOC", "Ascend910B3");
    set("AXISFOLD_TEST_CARD", GetParam() ? "1" : nullptr);
    ASSERT_EQ(aclrtCreateStream(&stream), 0);
    take_message();
  }
  void TearDown() override {
    EXPECT_EQ(aclrtDestroyStream(stream), 0);
    for (const auto& [name, value] : given_) assign(name.c_str(), value ? value->c_str() : nullptr);
  }

  /// Sets a variable of the environment, or unsets it, until the test ends.
  void set(const char* name, const char* value) {
    const char* old = std::getenv(name);
    given_.emplace(name, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
    assign(name, value);
  }

  /// Both stages, on the test's stream.
  aclnnStatus queue(const Call& call) {
    std::uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    if (const aclnnStatus status = call.prepare(&size, &executor)) return status;
    return call.execute(workspaces_.emplace_back(allocate(size)).get(), size, executor, stream);
  }

  aclrtStream stream = nullptr;

 private:
  static void assign(const char* name, const char* value) {
    value != nullptr ? setenv(name, value, 1) : unsetenv(name);
  }

  std::map<std::string, std::optional<std::string>> given_;
  std::vector<DeviceMemory> workspaces_;
};

TEST_P(Streams, ARefusedLaunchFailsItsCallAndQueuesNoLaterOne) {
  // The copy to the strided output needs little UB, and so would be let through.
  const Call call = Call::parse("Var f32[2,40000] values=1,3 f32[2] strides=2 dim=1 unbiased=0");
  const std::vector<Bytes> before = call.snapshot();
  set("AXISFOLD_LAUNCH_UB", "4096");
  expect_rows({ROW(queue(call), 561000, "refused a launch with 107000")});
  EXPECT_EQ(call.snapshot(), before);
  set("AXISFOLD_LAUNCH_UB", "4k");
  expect_rows({ROW(queue(call), 561000, "must be a number of bytes")});
  set("AXISFOLD_LAUNCH_UB", nullptr);
  expect_rows({ROW(queue(call), 0, "")});
  EXPECT_TRUE(is_close(call.tensors[1].read()[1], 1, ACL_FLOAT));
}

TEST_P(Streams, EveryOperatorReportsARefusedLaunch) {
  set("AXISFOLD_LAUNCH_UB", "0");
  for (const char* text : {"ReduceAll bool[2,3] bool[2] dim=1", "Mean f32[2,3] f32[2] dim=1",
                           "ReduceStdV2Update f32[2,3] f32[2,3] f32[2] dim=1",
                           "GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3]"}) {
    expect_rows({ROW(queue(Call::parse(text)), 561000, "past the limit of 0")});
  }
  const Tensor x({.shape = {3}, .values = {3, 4, -1}});
  auto* values = static_cast<float*>(x.storage());
  aclblasHandle_t handle = nullptr;
  ASSERT_EQ(aclblasCreate(&handle), 0);
  EXPECT_EQ(aclblasSnrm2(handle, 2, values, 1, &values[2]), ACLBLAS_STATUS_INTERNAL_ERROR);
  EXPECT_EQ(aclblasDestroy(handle), 0);
  EXPECT_EQ(x.read()[2], -1);
  aclGetRecentErrMsg();
}

TEST_P(Streams, AnOlderErrorIsNotTakenForARefusal) {
  EXPECT_NE(aclrtSetDevice(7), 0);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), ACL_ERROR_RT_INVALID_DEVICEID);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 0);
  EXPECT_NE(aclrtSetDevice(7), 0);
  aclGetRecentErrMsg();
  expect_rows({ROW(queue(Call::parse("Mean f32[2] values=1 f32[1]")), 0, "")});
}

TEST_P(Streams, LateWorkRunsInOrderAtTheSynchronisation) {
  set("AXISFOLD_STREAMS", "late");
  for (const char* soc : {"Ascend910B3", GetParam() ? "ascend950" : ""}) {
    set("AXISFOLD_SOC", soc);
    const Call call = Call::parse("Var f32[2] values=9 f32[1] values=-1");
    const Tensor source({.shape = {2}, .values = {1, 3}});
    void* x = call.tensors[0].storage();
    expect_rows({
        ROW(aclrtMemcpyAsync(x, 8, source.storage(), 8, ACL_MEMCPY_DEVICE_TO_DEVICE, stream), 0,
            ""),
        ROW(queue(call), 0, ""),
        ROW(aclrtMemsetAsync(x, 8, 0, 8, stream), 0, ""),
        ROW(aclrtSynchronizeStream(nullptr), 0, ""),
    });
    EXPECT_EQ(call.tensors[1].read(), Values{-1});
    expect_rows({ROW(aclrtSynchronizeStream(stream), 0, "")});
    EXPECT_EQ(call.tensors[1].read(), Values{2});
    EXPECT_EQ(call.tensors[0].read(), (Values{0, 0}));
  }
}

TEST_P(Streams, ALateFailureIsReportedOnceByTheSynchronisation) {
  set("AXISFOLD_STREAMS", "late");
  set("AXISFOLD_SOC", nullptr);
  set("AXISFOLD_TEST_CARD", nullptr);
  const Call call =
      Call::parse("GatherStats f32[1,3] f32[1,3] i32[1] values=-1 f32[3] f32[3] f32[3] f32[3]");
  expect_rows({ROW(queue(call), 0, ""),
               ROW(GetParam() ? aclrtSynchronizeDevice() : aclrtSynchronizeStream(stream),
                   ACL_ERROR_RT_PARAM_INVALID, "sample_count adds up to -1"),
               ROW(aclrtSynchronizeDevice(), 0, "")});
  set("AXISFOLD_STREAMS", "soon");
  expect_rows({ROW(queue(call), kInvalid, "must be late or unset")});
}

TEST_P(Streams, CallsKeepToTheLimitOfTheThreadsStream) {
  const Call call = Call::parse("Mean f32[40,9000] values=1 f32[40] dim=1");
  const auto trace = [&] {
    testing::internal::CaptureStderr();
    EXPECT_EQ(queue(call), 0);
    return testing::internal::GetCapturedStderr();
  };
  set("AXISFOLD_TRACE", "1");
  EXPECT_NE(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_VECTOR_CORE, 41), 0);
  aclGetRecentErrMsg();
  ASSERT_EQ(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_VECTOR_CORE, 5), 0);
  ASSERT_EQ(aclrtUseStreamResInCurrentThread(stream), 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "blocks=5 ", trace());
  ASSERT_EQ(aclrtUnuseStreamResInCurrentThread(stream), 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "blocks=40 ", trace());
  ASSERT_EQ(aclrtUseStreamResInCurrentThread(stream), 0);
  ASSERT_EQ(aclrtResetStreamResLimit(stream), 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "blocks=40 ", trace());
}

INSTANTIATE_TEST_SUITE_P(Card, Streams, testing::Bool());

}  // namespace
}  // namespace client
