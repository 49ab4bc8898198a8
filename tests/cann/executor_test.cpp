// Handles, workspaces and executors: the mechanism that every aclnn call shares.

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "cann/client.hpp"

namespace client {
namespace {

constexpr const char* kReduceAll = "ReduceAll bool[2,3] values=1 bool[2] dim=1";
constexpr const char* kGatherStats =
    "GatherStats f32[1,2] values=8 f32[1,2] values=28 i32[1] values=4 f32[2] values=4 f32[2] "
    "values=8 f32[2] f32[2]";

constexpr const char* kValidCalls[] = {
    "All bool[2,3] values=1 bool[2] dim=1",
    "Any bool[2,3] values=1 bool[2] dim=1",
    kReduceAll,
    "Mean f32[2,3] values=1 f32[2] dim=1",
    "Mean f32[20,30] values=1 f32[20] dim=1 dtype=f16",
    "Mean i32[2,3] values=1 i32[2] dim=1 dtype=i32",
    "Var f32[2,3] values=1 f32[2] dim=1",
    "VarCorrection f32[2,3] values=1 f32[2] dim=1",
    "VarMean f32[2,3] values=1 f32[2] f32[2] dim=1",
    "Std f32[2,3] values=1 f32[2] dim=1",
    "StdMeanCorrection f32[2,3] values=1 f32[2] f32[2] dim=1",
    "ReduceStdV2Update f32[2,3] values=1 f32[2,3] values=1 f32[2] dim=1",
    kGatherStats,
    "GatherStats f16[1,2] values=1 f16[1,2] values=1 i32[1] values=4 f16[2] f16[2] f32[2] f32[2]"};

/// A call after stage 1.
struct Prepared : Call {
  explicit Prepared(const char* text) : Call(parse(text)) {
    const aclnnStatus status = prepare(&size, &executor);
    EXPECT_TRUE(status == ACLNN_SUCCESS || lacks_kernel(status)) << take_message();
    workspace = allocate(size);
  }
  ~Prepared() { aclDestroyAclOpExecutor(executor); }

  [[nodiscard]] aclnnStatus launch() const { return execute(workspace.get(), size, executor); }

  std::uint64_t size = 0;
  aclOpExecutor* executor = nullptr;  // Stays null if the chosen chip has no kernel.
  DeviceMemory workspace;
};

testing::AssertionResult fails(aclnnStatus actual, aclnnStatus expected, const char* words) {
  const std::string message = take_message();
  if (actual == expected && message.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << actual << ", message \"" << message << '"';
}

TEST(FirstStage, RefusesNullAndStaleHandlesInEveryPlace) {
  aclTensor* stale_tensor = Tensor({}).handle();
  const aclIntArray* stale_dim = aclCreateIntArray(nullptr, 0);
  aclDestroyIntArray(stale_dim);
  for (const char* text : kValidCalls) {
    SCOPED_TRACE(text);
    Call call = Call::parse(text);
    std::uint64_t size = 77;
    aclOpExecutor* executor = nullptr;
    EXPECT_TRUE(fails(call.prepare(nullptr, &executor), kNull, "workspaceSize is null"));
    EXPECT_TRUE(fails(call.prepare(&size, nullptr), kNull, "executor is null"));
    for (aclTensor*& handle : call.handles) {
      aclTensor* const live = handle;
      handle = nullptr;
      EXPECT_TRUE(fails(call.prepare(&size, &executor), kNull, " is null"));
      handle = stale_tensor;
      EXPECT_TRUE(fails(call.prepare(&size, &executor), kInvalid, "not a live aclTensor"));
      handle = live;
    }
    // Stale, and then of another kind.
    for (const aclIntArray* dim :
         {stale_dim, reinterpret_cast<const aclIntArray*>(call.handles[0])}) {
      if (call.op == "GatherStats") break;
      call.dim_handle = dim;
      EXPECT_TRUE(fails(call.prepare(&size, &executor), kInvalid, "not a live aclIntArray"));
    }
    call.handles.front() = stale_tensor;
    call.handles.back() = nullptr;
    EXPECT_EQ(call.prepare(&size, &executor), kNull) << "null pointers are checked first";
    EXPECT_TRUE(size == 77 && executor == nullptr);
  }
}

TEST(SecondStage, ARefusalChangesNothingAndSuccessEndsTheExecutor) {
  aclrtStream stale_stream = nullptr;
  aclrtCreateStream(&stale_stream);
  aclrtDestroyStream(stale_stream);
  int with_workspace = 0;
  for (const char* text : kValidCalls) {
    SCOPED_TRACE(text);
    const Prepared call(text);
    if (call.executor == nullptr) continue;
    void* workspace = call.workspace.get();
    const std::vector<Bytes> before = call.snapshot();
    EXPECT_TRUE(fails(call.execute(workspace, call.size, nullptr), kNull, "executor is null"));
    EXPECT_TRUE(
        fails(call.execute(nullptr, call.size + 1, call.executor), kNull, "workspace is null"));
    EXPECT_TRUE(fails(call.execute(workspace, call.size, call.executor, stale_stream), kInvalid,
                      "not a live aclrtStream"));
    const Call other(call.op == "All" ? "Any" : "All", {}, {});
    EXPECT_TRUE(
        fails(other.execute(workspace, call.size, call.executor), kInvalid, "was made for"));
    if (call.size > 0) {
      ++with_workspace;
      const DeviceMemory too_small = allocate(call.size - 1);
      EXPECT_TRUE(
          fails(call.execute(workspace, call.size - 1, call.executor), kInvalid, "the call needs"));
      EXPECT_TRUE(fails(call.execute(nullptr, 0, call.executor), kInvalid, "workspaceSize = 0"));
      EXPECT_TRUE(fails(call.execute(too_small.get(), call.size, call.executor), kInvalid,
                        "its allocation ends"));
    }
    EXPECT_TRUE(call.snapshot() == before);

    EXPECT_EQ(call.launch(), ACLNN_SUCCESS) << take_message();
    const std::vector<Bytes> after = call.snapshot();
    EXPECT_TRUE(after != before);
    const Prepared newer(text);  // It must not inherit the spent handle.
    EXPECT_TRUE(fails(call.launch(), kInvalid, "not a live aclOpExecutor"));
    EXPECT_EQ(aclSetAclOpExecutorRepeatable(call.executor), kInvalid);
    EXPECT_EQ(aclDestroyAclOpExecutor(call.executor), kInvalid);
    EXPECT_TRUE(call.snapshot() == after);
  }
  EXPECT_TRUE(with_workspace == 4 || !on_cpu_engine());
}

TEST(SecondStage, TakesAWorkspaceAtAnyAlignmentAndOutlivesTheTensorHandles) {
  for (const char* text : kValidCalls) {
    SCOPED_TRACE(text);
    const Prepared call(text);
    const Prepared plain(text);
    if (call.executor == nullptr) continue;
    for (const aclTensor* handle : call.handles) aclDestroyTensor(handle);
    const DeviceMemory larger = allocate(call.size + 1);
    EXPECT_EQ(call.execute(static_cast<char*>(larger.get()) + 1, call.size, call.executor), 0);
    EXPECT_EQ(plain.launch(), ACLNN_SUCCESS);
    EXPECT_TRUE(call.snapshot() == plain.snapshot());
  }
}

TEST(SecondStage, RefusesNullDataAndOverlap) {
  const Prepared call(kGatherStats);
  const std::vector<Bytes> before = call.snapshot();
  const auto launch_with = [&](std::size_t place, void* address) {
    aclSetTensorAddr(call.executor, place, call.handles[place], address);
    const aclnnStatus status = call.launch();
    aclSetTensorAddr(call.executor, place, call.handles[place], call.tensors[place].storage());
    return status;
  };
  EXPECT_TRUE(fails(launch_with(1, nullptr), kNull, "totalSquareSum has null data"));
  EXPECT_TRUE(
      fails(launch_with(5, call.tensors[0].storage()), kInvalid, "batchMean overlaps totalSum"));
  EXPECT_TRUE(
      fails(launch_with(6, call.tensors[3].storage()), kInvalid, "batchInvstd overlaps mean"));
  EXPECT_TRUE(call.snapshot() == before);
  EXPECT_EQ(launch_with(1, call.tensors[0].storage()), ACLNN_SUCCESS) << "inputs may overlap";

  const Prepared logic(kReduceAll);
  if (logic.executor == nullptr) return;
  aclSetTensorAddr(logic.executor, 1, logic.handles[1], logic.workspace.get());
  EXPECT_TRUE(fails(logic.launch(), kInvalid, "workspace overlaps out"));
}

TEST(SecondStage, TakesInterleavedOutputs) {
  const Prepared call(
      "VarMean f32[2,2] values=1,3,4,8 f32[2] strides=2 f32[2] strides=2 offset=1 dim=1");
  if (call.executor == nullptr) GTEST_SKIP() << take_message();
  const Tensor pairs({.shape = {2, 2}});
  aclSetOutputTensorAddr(call.executor, 0, call.handles[1], pairs.storage());
  aclSetOutputTensorAddr(call.executor, 1, call.handles[2], pairs.storage());
  ASSERT_EQ(call.launch(), ACLNN_SUCCESS) << take_message();
  EXPECT_EQ(pairs.read(), (Values{2, 2, 8, 6}));
}

TEST(Repeatable, RunsUntilDestroyed) {
  const Prepared call(kGatherStats);
  ASSERT_EQ(aclSetAclOpExecutorRepeatable(call.executor), ACLNN_SUCCESS);
  for (const long double running_mean : {3.0L, 2.5L, 2.25L}) {
    ASSERT_EQ(call.launch(), ACLNN_SUCCESS);
    EXPECT_EQ(call.tensors[3].read(), Values(2, running_mean));
  }
  EXPECT_EQ(aclDestroyAclOpExecutor(call.executor), ACLNN_SUCCESS);
  EXPECT_EQ(call.launch(), kInvalid);
  EXPECT_TRUE(fails(aclSetAclOpExecutorRepeatable(nullptr), kInnerNull, "executor is null"));
  EXPECT_TRUE(fails(aclDestroyAclOpExecutor(nullptr), kInnerNull, "executor is null"));
}

TEST(Repeatable, RebindsByEachKindOfIndex) {
  struct Row {
    decltype(&aclSetTensorAddr) rebind;
    std::size_t index;
    std::size_t count;
    std::size_t place;  // The running mean is 3, and the batch's mean 5.
  };
  constexpr Row kRows[] = {{aclSetTensorAddr, 5, 7, 5},       {AclSetTensorAddr, 3, 7, 3},
                           {aclSetInputTensorAddr, 3, 5, 3},  {AclSetInputTensorAddr, 3, 5, 3},
                           {aclSetOutputTensorAddr, 0, 2, 5}, {AclSetOutputTensorAddr, 0, 2, 5}};
  aclTensor* stale = Tensor({}).handle();
  for (const auto& [rebind, index, count, place] : kRows) {
    const Prepared call(kGatherStats);
    aclTensor* tensor = call.handles[place];
    const Tensor moved({.shape = {2}, .values = {10}});
    void* address = moved.storage();
    ASSERT_EQ(aclSetAclOpExecutorRepeatable(call.executor), ACLNN_SUCCESS);
    EXPECT_TRUE(fails(rebind(nullptr, index, tensor, address), kInnerNull, "executor is null"));
    EXPECT_TRUE(
        fails(rebind(call.executor, index, nullptr, address), kInnerNull, "tensor is null"));
    EXPECT_TRUE(fails(rebind(call.executor, count, tensor, address), kInvalid, "has only"));
    EXPECT_TRUE(fails(rebind(call.executor, index, stale, address), kInvalid, "not a live"));
    EXPECT_TRUE(fails(rebind(call.executor, index, call.handles[0], address), kInvalid, "differs"));
    ASSERT_EQ(call.launch(), ACLNN_SUCCESS);
    EXPECT_EQ(moved.read(), Values(2, 10));

    const Bytes old_place = call.tensors[place].bytes();
    ASSERT_EQ(rebind(call.executor, index, tensor, address), ACLNN_SUCCESS);
    ASSERT_EQ(call.launch(), ACLNN_SUCCESS);
    EXPECT_EQ(moved.read(), Values(2, place == 3 ? 6 : 2));
    ASSERT_EQ(call.run(), ACLNN_SUCCESS);  // The tensor itself has moved too.
    EXPECT_TRUE(call.tensors[place].bytes() == old_place);
  }
}

TEST(Threads, AOneShotExecutorRunsOnceHoweverManyRaceForIt) {
  for (int trial = 0; trial < 20; ++trial) {
    const Prepared call(kGatherStats);
    aclnnStatus theirs = -1;
    std::thread rival([&] { theirs = call.launch(); });
    const aclnnStatus ours = call.launch();
    rival.join();
    EXPECT_EQ(ours + theirs, ACLNN_SUCCESS + kInvalid);
    EXPECT_EQ(call.tensors[3].read(), Values(2, 3));
  }
}

bool gathers_stats() {
  const Call call = Call::parse(kGatherStats);
  return call.run() == ACLNN_SUCCESS && call.tensors[3].read() == Values(2, 3);
}

/// Made before the library's first call, and so destroyed after any static that a call makes.
struct CallAtExit {
  ~CallAtExit() {  // NOLINT(bugprone-exception-escape): terminating fails the test, as it should
    if (!armed || gathers_stats()) return;
    std::fputs("a call from a static destructor failed\n", stderr);
    std::_Exit(EXIT_FAILURE);
  }

  bool armed = false;
} call_at_exit;

TEST(Exit, AStaticDestructorMayRunAnOperator) {
  ASSERT_TRUE(gathers_stats());
  call_at_exit.armed = true;
}

}  // namespace
}  // namespace client
