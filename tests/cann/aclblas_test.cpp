#include <gtest/gtest.h>

#include <climits>
#include <cmath>

#include "cann/status_rows.hpp"
#include "cann_ops_blas.h"

namespace client {
namespace {

TEST(AclblasHandle, FollowsItsTable) {
  aclblasHandle_t handle = nullptr;
  aclrtStream stream = nullptr;
  int version = 0;
  aclrtStream first = &version;  // Anything but null.
  aclrtStream second = nullptr;
  float value = 3;
  const DeviceMemory workspace = allocate(64);
  take_message();
  expect_rows({
      ROW(aclrtCreateStream(&stream), 0, ""),
      ROW(aclblasCreate(nullptr), 9, "handle is null"),
      ROW(aclblasCreate(&handle), 0, ""),
      ROW(aclblasCreate(&handle), 3, "must be null on entry"),
      ROW(aclblasGetStream(handle, &first), 0, ""),
      ROW(aclblasSetStream(handle, stream), 0, ""),
      ROW(aclblasGetStream(handle, &second), 0, ""),
      ROW(aclblasGetStream(handle, nullptr), 3, "stream is null"),
      ROW(aclblasGetVersion(nullptr, &version), 0, ""),
      ROW(aclblasGetVersion(handle, nullptr), 3, "version is null"),
      ROW(aclblasSetWorkspace(handle, nullptr, 64), 3, "workspace is null"),
      ROW(aclblasSetWorkspace(handle, workspace.get(), 0), 3, "workspaceSize = 0"),
      ROW(aclblasSetWorkspace(handle, workspace.get(), 65), 3, "ends after 64"),
      ROW(aclblasSetWorkspace(handle, workspace.get(), 64), 0, ""),
      ROW(aclrtDestroyStream(stream), 0, ""),
      ROW(aclblasSetStream(handle, stream), 3, "not a live aclrtStream"),
      ROW(aclblasSnrm2(handle, 0, nullptr, 1, &value), 3, "not a live aclrtStream"),
      ROW(aclblasDestroy(handle), 0, ""),
      // A null handle
      ROW(aclblasDestroy(nullptr), 9, "handle is null"),
      ROW(aclblasSetStream(nullptr, nullptr), 9, "handle is null"),
      ROW(aclblasGetStream(nullptr, &first), 9, "handle is null"),
      ROW(aclblasSetWorkspace(nullptr, workspace.get(), 64), 9, "handle is null"),
      ROW(aclblasSnrm2(nullptr, 0, nullptr, 1, &value), 1, "handle is null"),
      ROW(aclblasScnrm2(nullptr, 0, nullptr, 1, &value), 1, "handle is null"),
      // A stale handle
      ROW(aclblasDestroy(handle), 1, "not a live aclblasHandle_t"),
      ROW(aclblasSetStream(handle, nullptr), 1, "not a live"),
      ROW(aclblasGetStream(handle, &second), 1, "not a live"),
      ROW(aclblasSetWorkspace(handle, workspace.get(), 64), 1, "not a live"),
      ROW(aclblasSnrm2(handle, 0, nullptr, 1, &value), 1, "not a live"),
      ROW(aclblasScnrm2(handle, 0, nullptr, 1, &value), 1, "not a live"),
  });
  EXPECT_TRUE(first == nullptr && second == stream && version == 10000 && value == 3);
}

class AclblasNorm : public testing::Test {
 protected:
  static constexpr float kUntouched = -1;

  void SetUp() override { ASSERT_EQ(aclblasCreate(&handle), ACLBLAS_STATUS_SUCCESS); }
  void TearDown() override { EXPECT_EQ(aclblasDestroy(handle), ACLBLAS_STATUS_SUCCESS); }

  /// Snrm2 if `width` is 1, and Scnrm2 if it is 2. No values make x null.
  aclblasStatus_t nrm2(int width, const Values& values, int n, int incx) {
    const Tensor x({.shape = {std::ssize(values)}, .values = values});
    result.write({kUntouched});
    if (width == 1) return aclblasSnrm2(handle, n, static_cast<float*>(x.storage()), incx, out());
    return aclblasScnrm2(handle, n, static_cast<aclblasComplex*>(x.storage()), incx, out());
  }

  [[nodiscard]] float* out() const { return static_cast<float*>(result.storage()); }

  static bool lacks_kernel(aclblasStatus_t status) {
    return !on_cpu_engine() && status == ACLBLAS_STATUS_NOT_SUPPORTED;
  }

  // Relative, because an absolute tolerance would let a tiny norm be 0.
  void expect_result(long double exact) const {
    const long double actual = result.read()[0];
    const long double scale = std::isnormal(exact) ? std::abs(exact) : 1;
    EXPECT_TRUE(is_close(actual / scale, exact / scale, ACL_FLOAT)) << actual << ", not " << exact;
  }

  aclblasHandle_t handle = nullptr;
  Tensor result{{.shape = {1}}};
};

TEST_F(AclblasNorm, FollowsItsTable) {
  struct Row {
    int width;
    const char* x;
    int n;
    int incx;
    float result;
    const char* refusal = nullptr;  // A part of the message; the status is then 3.
  };
  constexpr Row kRows[] = {
      {1, "3,4", 2, 1, 5},
      {1, "2,9,3,9,6", 3, 2, 7},
      {1, "-3", 1, INT_MAX, 3},
      {1, "", 0, 1, 0},
      {1, "3,4", -1, 1, 0},
      {1, "3,4", 2, 0, 0},
      {1, "", 2, -1, 0},
      {1, "", 2, 1, kUntouched, "x is null"},
      {1, "3,4", 2, 2, kUntouched, "needs 12 bytes, but its allocation ends after 8"},
      {1, "3e30,4e30", 2, 1, 5e30F},
      {1, "3e-30,4e-30", 2, 1, 5e-30F},
      {1, "inf,2,-inf", 3, 1, INFINITY},
      {1, "inf,nan", 2, 1, NAN},
      {2, "1,2,2,4", 2, 1, 5},
      {2, "1,2,9,9,2,4", 2, 2, 5},
      {2, "1,2,9,9,2,4", 2, -2, 5},
      {2, "", 0, 0, 0},
      {2, "3,4", -1, 1, 0},
      {2, "3,4", 1, 0, kUntouched, "aclblasScnrm2: incx = 0"},
      {2, "3,4", 1, INT_MIN, kUntouched, "incx = -2147483648"},
      {2, "", 1, 1, kUntouched, "x is null"},
      {2, "3,4,5", 2, 1, kUntouched, "needs 16 bytes"},
      {2, "3,4", INT_MAX, INT_MAX, kUntouched, "overflows"},
      {2, "3e30,4e30", 1, 1, 5e30F},
      {2, "1,-inf", 1, 1, INFINITY},
      {2, "nan,1", 1, 1, NAN},
  };
  for (const Row& row : kRows) {
    SCOPED_TRACE(&row - kRows);
    const aclblasStatus_t status = nrm2(row.width, parse_values(row.x), row.n, row.incx);
    if (lacks_kernel(status)) continue;
    EXPECT_EQ(status, row.refusal != nullptr ? 3 : 0);
    if (row.refusal != nullptr) {
      EXPECT_PRED_FORMAT2(testing::IsSubstring, row.refusal, take_message());
    }
    expect_result(row.result);
  }
  expect_rows({ROW(aclblasSnrm2(handle, 0, nullptr, 1, nullptr), 3, "result is null"),
               ROW(aclblasScnrm2(handle, 0, nullptr, 1, nullptr), 3, "result is null")});
}

TEST_F(AclblasNorm, MatchesTheReferenceAtEachLengthAndStride) {
  for (const int width : {1, 2}) {
    for (const int n : {1, 7, 64, 1001, 20011}) {
      for (const int incx : {1, 2, 5}) {
        Values x(((n - 1) * incx + 1) * width);
        long double squares = 0;
        for (int i = 0; i < std::ssize(x); ++i) {
          x[i] = (i * 37 % 1021 - 500) / 64.0L;
          if (i / width % incx == 0) squares += x[i] * x[i];
        }
        const aclblasStatus_t status = nrm2(width, x, n, incx);
        if (lacks_kernel(status)) continue;
        ASSERT_EQ(status, ACLBLAS_STATUS_SUCCESS) << take_message();
        expect_result(std::sqrt(squares));
      }
    }
  }
}

TEST_F(AclblasNorm, Scnrm2HasThreeFormsAndNarrowsNoCount) {
  if (lacks_kernel(nrm2(2, {3, 4}, 1, 1))) GTEST_SKIP() << take_message();
  const Tensor values({.shape = {4}, .values = {1, 2, 2, 4}});
  auto* x = static_cast<aclblasComplex*>(values.storage());
  auto* x_bytes = static_cast<std::uint8_t*>(values.storage());
  auto* out_bytes = static_cast<std::uint8_t*>(result.storage());
  const std::int64_t two = 2;
  const std::int64_t one = 1;
  const auto gives_five = [&](aclblasStatus_t status) {
    EXPECT_EQ(status, ACLBLAS_STATUS_SUCCESS);
    expect_result(5);
    result.write({kUntouched});
  };
  result.write({kUntouched});
  gives_five(aclblasScnrm2(handle, 2, x, 1, out()));
  gives_five(aclblasScnrm2(handle, two, x, one, out()));
  gives_five(aclblasScnrm2(handle, two, x, 1, out()));
  gives_five(aclblasScnrm2(handle, two, x_bytes, one, out_bytes));
  gives_five(aclblasScnrm2(handle, 2, x_bytes, 1, out_bytes));
  expect_rows({ROW(aclblasScnrm2(handle, (one << 32) + 2, x, 1, out()), 3, "34359738384 bytes"),
               ROW(aclblasScnrm2(handle, 2, x_bytes, INT64_MIN, out_bytes), 3, "overflows")});
}

TEST_F(AclblasNorm, MayWriteOverItsInput) {
  const Tensor values({.shape = {2}, .values = {3, 4}});
  auto* x = static_cast<float*>(values.storage());
  const aclblasStatus_t status = aclblasSnrm2(handle, 2, x, 1, x);
  if (lacks_kernel(status)) GTEST_SKIP() << take_message();
  EXPECT_EQ(status, ACLBLAS_STATUS_SUCCESS);
  EXPECT_TRUE(is_close(values.read()[0], 5, ACL_FLOAT));
}

}  // namespace
}  // namespace client
