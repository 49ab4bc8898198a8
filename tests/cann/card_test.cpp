// What libaxisfold_card has of its own, on the model. With AXISFOLD_TEST_CARD set, the tests of the
// operators and of their contract go through it too.

#include "axisfold/card.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "cann/status_rows.hpp"

namespace client {
namespace {

class Card : public testing::Test {
 protected:
  void SetUp() override {
    setenv("AXISFOLD_SOC", "Ascend910B3", 1);
    setenv("AXISFOLD_TEST_CARD", "1", 1);
    ASSERT_EQ(aclrtCreateStream(&dead_stream), 0);
    ASSERT_EQ(aclrtDestroyStream(dead_stream), 0);
    take_message();
  }
  void TearDown() override {
    unsetenv("AXISFOLD_TRACE");
    setenv("AXISFOLD_SOC", given_soc_.c_str(), 1);
    if (!was_on_card_) unsetenv("AXISFOLD_TEST_CARD");
  }

  aclrtStream dead_stream = nullptr;

 private:
  std::string given_soc_ = on_cpu_engine() ? "" : std::getenv("AXISFOLD_SOC");
  bool was_on_card_ = on_card_library();
};

// The model has the chip's own cores, and stops a launch that would hang at SyncAll.
TEST_F(Card, TilesForTheCoresAndTheUbThatTheDeviceHas) {
  const Call call = Call::parse("Var f32[480000] values=1,3 f32[1] unbiased=0");
  setenv("AXISFOLD_TRACE", "1", 1);
  for (const auto& [soc, cores] :
       {std::pair{"Ascend910B3", 40}, {"Ascend910_9372", 40}, {"Ascend910B1", 48}}) {
    setenv("AXISFOLD_SOC", soc, 1);
    axisfoldCardInfo info{};
    ASSERT_EQ(axisfoldCardGetInfo(&info), 0);
    EXPECT_TRUE(info.cores == cores && info.ubBytes == 184 * 1024 && info.isModel) << soc;
    testing::internal::CaptureStderr();
    EXPECT_EQ(call.run(), 0);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "key=5 blocks=" + std::to_string(cores),
                        testing::internal::GetCapturedStderr());
    EXPECT_TRUE(is_close(call.tensors[1].read()[0], 1, ACL_FLOAT));
  }
}

TEST_F(Card, NeverFallsBackToTheCpu) {
  unsetenv("AXISFOLD_SOC");
  const Call call = Call::parse("Var f32[4] values=1,3 f32[1]");
  expect_rows({ROW(call.run(), kNoKernel, "AXISFOLD_SOC names no chip"),
               ROW(axisfoldCardGetInfo(nullptr), kNull, "info is null")});
}

TEST_F(Card, RepeatsAnExecutorOnTheCallersStreamAndAtNewAddresses) {
  const Tensor x({.shape = {2, 2}, .values = {1, 3, 2, 6}});
  const Tensor other({.shape = {2, 2}, .values = {0, 2, 4, 4}});
  const Tensor y({.shape = {2}});
  const std::int64_t axis = 1;
  const axisfoldCardAxes dim{&axis, 1};
  const axisfoldCardAxes no_values{nullptr, 1};
  const DeviceMemory workspace = allocate(64);
  std::uint64_t size = 0;
  axisfoldCardExecutor* executor = nullptr;
  expect_rows({
      ROW(axisfoldCardVarGetWorkspaceSize(x.handle(), &no_values, true, false, y.handle(), &size,
                                          &executor),
          kNull, "dim->values is null"),
      ROW(axisfoldCardVarGetWorkspaceSize(x.handle(), &dim, true, false, y.handle(), &size,
                                          &executor),
          0, ""),
      ROW(axisfoldCardSetExecutorRepeatable(executor), 0, ""),
      ROW(axisfoldCardVar(workspace.get(), size, executor, dead_stream), 561000,
          "not a live aclrtStream"),
      ROW(axisfoldCardVar(workspace.get(), size, executor, nullptr), 0, ""),
  });
  EXPECT_EQ(y.read(), (Values{2, 8}));
  void* moved = nullptr;
  expect_rows({
      ROW(axisfoldCardSetTensorAddr(executor, 0, x.handle(), other.storage()), 0, ""),
      ROW(aclGetRawTensorAddr(x.handle(), &moved), 0, ""),
      ROW(axisfoldCardVar(workspace.get(), size, executor, nullptr), 0, ""),
      ROW(axisfoldCardDestroyExecutor(executor), 0, ""),
      ROW(axisfoldCardDestroyExecutor(executor), kInvalid, "not a live"),
  });
  EXPECT_EQ(moved, other.storage());
  EXPECT_EQ(y.read(), (Values{2, 0}));
}

TEST_F(Card, QueuesEveryPathOfANormOnTheHandlesStream) {
  const Tensor values({.shape = {6}, .values = {3, 4, 12, -1, -1, -1}});
  auto* x = static_cast<float*>(values.storage());
  const DeviceMemory workspace = allocate(64);
  axisfoldCardBlas* handle = nullptr;
  aclrtStream stream = nullptr;
  expect_rows({
      ROW(axisfoldCardBlasCreate(&handle), 0, ""),
      ROW(axisfoldCardSnrm2(handle, 3, x, 1, &x[3]), 0, ""),
      ROW(axisfoldCardSnrm2(handle, 0, x, 1, &x[4]), 0, ""),
      ROW(axisfoldCardSnrm2(handle, 2, x, 2, &x[5]), 7, "no kernel for a norm with incx = 2"),
      ROW(axisfoldCardBlasSetWorkspace(handle, workspace.get(), 64), 0, ""),
      ROW(axisfoldCardSnrm2(handle, 3, x, 1, static_cast<float*>(workspace.get())), 3,
          "workspace overlaps result"),
      ROW(axisfoldCardScnrm2(handle, 1, x, 1, &x[1]), 0, ""),
      ROW(axisfoldCardBlasSetStream(handle, dead_stream), 0, ""),
      ROW(axisfoldCardBlasGetStream(handle, &stream), 0, ""),
      ROW(axisfoldCardSnrm2(handle, 3, x, 1, &x[5]), 6, "not a live aclrtStream"),
      ROW(axisfoldCardSnrm2(handle, 0, x, 1, &x[5]), 5, "aclrtMemsetAsync returned 107003"),
      ROW(axisfoldCardBlasDestroy(handle), 0, ""),
  });
  EXPECT_EQ(stream, dead_stream);
  EXPECT_EQ(values.read(), (Values{3, 5, 12, 13, 0, -1}));
  aclGetRecentErrMsg();
}

}  // namespace
}  // namespace client
