// AXISFOLD_SOC and AXISFOLD_TRACE. The other tests pass over a call that has no kernel, so this one
// pins down which calls have.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "cann/status_rows.hpp"
#include "cann_ops_blas.h"

namespace client {
namespace {

class Routing : public testing::Test {
 protected:
  void SetUp() override { setenv("AXISFOLD_TRACE", "1", 1); }
  void TearDown() override {
    unsetenv("AXISFOLD_TRACE");
    setenv("AXISFOLD_SOC", given_soc_.c_str(), 1);
  }

  /// AddressSanitizer prints a notice of its own before the first launch.
  static std::string captured_trace() {
    const std::string text = testing::internal::GetCapturedStderr();
    return text.substr(std::min(text.find("kernel="), text.size()));
  }

  /// The trace of one call.
  static std::string trace(const char* soc, const Call& call, aclnnStatus expected = 0) {
    setenv("AXISFOLD_SOC", soc, 1);
    testing::internal::CaptureStderr();
    EXPECT_EQ(call.run(), expected) << soc;
    return captured_trace();
  }

  static std::string kernels_in(const std::string& trace) {
    std::string names;
    for (std::size_t at = 0; at < trace.size(); at = trace.find('\n', at) + 1) {
      const std::size_t name = trace.find('=', at) + 1;
      names += (at > 0 ? " " : "") + trace.substr(name, trace.find(' ', at) - name);
    }
    return names;
  }

 private:
  std::string given_soc_ = on_cpu_engine() ? "" : std::getenv("AXISFOLD_SOC");
};

TEST_F(Routing, SendsEachCallToItsKernelsOrRefusesIt) {
  struct Row {
    const char* call;
    const char* kernels;  // On ascend910b and ascend950; empty for none.
    bool on_310p = false;
  };
  constexpr const char* kVariance = "reduce_var";
  constexpr const char* kGather = "sync_batch_norm_gather_stats";
  constexpr Row kRows[] = {
      {"ReduceAll bool[2,3] bool[2] dim=1", "reduce_all"},
      {"ReduceAll i8[2,3] strides=1,2 i8[2] strides=2 dim=1", "reduce_all restride"},
      {"ReduceAll bool[2,2,2,2,2,2,2,2,2] strides=6561,2187,729,243,81,27,9,3,1 bool[1]", ""},
      {"All u8[2,3] bool[2] dim=1", "reduce_all"},
      {"Any i8[2,3] u8[2] dim=1", "reduce_any"},
      {"All f32[2,3] bool[2] dim=1", "reduce_all"},
      {"Any bf16[2,3] bool[2] dim=1", "reduce_any"},
      {"All f64[2,3] bool[2] dim=1", ""},
      {"Mean bf16[2,3] bf16[2] dim=1 dtype=bf16", "reduce_mean"},
      {"Mean f32[2,3] f32[2] dim=1 dtype=f16", "restride reduce_mean restride"},
      {"Mean i32[2,3] f32[2] dim=1", ""},
      {"Mean f64[2,3] f64[2] dim=1 dtype=f64", ""},
      {"Var f32[2,3] f32[2] dim=1", kVariance},
      {"VarCorrection f16[2,3] f32[2] dim=1", kVariance},
      {"Std bf16[2,3] bf16[2] dim=1", kVariance},
      {"VarMean f32[2,3] f32[2] f32[2] dim=1", kVariance},
      {"StdMeanCorrection f16[2,3] f16[2] f16[2] dim=1", kVariance},
      {"Var f32[2,30000] f32[2] dim=1", "reduce_mean reduce_std_v2_update"},
      {"VarMean f16[30000] f16[1] f16[1]", "reduce_mean reduce_std_v2_update restride"},
      {"ReduceStdV2Update f16[2,3] f16[2,3] f16[2] dim=1", "reduce_std_v2_update"},
      {"GatherStats f32[2,3] f32[2,3] i32[2] f32[3] f32[3] f32[3] f32[3]", kGather, true},
      {"GatherStats f16[2,3] f16[2,3] f16[2] f16[3] f16[3] f32[3] f32[3]", kGather, true},
      {"GatherStats bf16[2,3] bf16[2,3] i32[2] bf16[3] bf16[3] bf16[3] bf16[3]", kGather},
  };
  for (const Row& row : kRows) {
    SCOPED_TRACE(row.call);
    const Call call = Call::parse(row.call);
    EXPECT_EQ(trace("", call), "");
    for (const std::string soc : {"ascend310p", "ascend910b", "ascend950"}) {
      if (*row.kernels != '\0' && (row.on_310p || soc != "ascend310p")) {
        EXPECT_EQ(kernels_in(trace(soc.c_str(), call)), row.kernels);
        continue;
      }
      const std::vector<Bytes> before = call.snapshot();
      EXPECT_EQ(trace(soc.c_str(), call, kNoKernel), "");
      EXPECT_PRED_FORMAT2(testing::IsSubstring, soc + " has no kernel for ", take_message());
      EXPECT_TRUE(call.snapshot() == before);
    }
  }
}

TEST_F(Routing, SendsTheNormsToTheirPaths) {
  aclblasHandle_t handle = nullptr;
  ASSERT_EQ(aclblasCreate(&handle), 0);
  const auto kernels = [&](const char* soc, bool complex, int incx) {
    const aclblasComplex x[3] = {};
    float result = 0;
    setenv("AXISFOLD_SOC", soc, 1);
    testing::internal::CaptureStderr();
    const aclblasStatus_t status = complex ? aclblasScnrm2(handle, 2, x, incx, &result)
                                           : aclblasSnrm2(handle, 2, &x[0].real, incx, &result);
    const std::string names = kernels_in(captured_trace());
    return status == ACLBLAS_STATUS_NOT_SUPPORTED ? "none" : names;
  };
  for (const bool complex : {false, true}) {
    EXPECT_EQ(kernels("ascend310p", complex, 1), "none");
    EXPECT_EQ(kernels("ascend910b", complex, 1), "snrm2_aiv snrm2_reduce");
    EXPECT_EQ(kernels("ascend910b", complex, 2), "none");
    EXPECT_EQ(kernels("ascend950", complex, 1), "snrm2_aiv snrm2_reduce");
    EXPECT_EQ(kernels("ascend950", complex, 2), "snrm2_simt snrm2_reduce");
  }
  aclblasDestroy(handle);
}

TEST_F(Routing, ChecksTheWorkspaceThatANormsKernelsUse) {
  setenv("AXISFOLD_SOC", "ascend910b", 1);
  unsetenv("AXISFOLD_TRACE");
  aclblasHandle_t handle = nullptr;
  float memory[64] = {3, 4};
  float result = 0;
  take_message();
  expect_rows({
      ROW(aclblasCreate(&handle), 0, ""),
      ROW(aclblasSetWorkspace(handle, &memory[1], 128), 0, ""),
      ROW(aclblasSnrm2(handle, 2, memory, 1, &result), 3, "workspace overlaps x"),
      ROW(aclblasSetWorkspace(handle, &memory[2], 4), 0, ""),
      ROW(aclblasSnrm2(handle, 2, memory, 1, &result), 2, "the call needs 64 bytes"),
      ROW(aclblasSetWorkspace(handle, &memory[2], 64), 0, ""),
      ROW(aclblasSnrm2(handle, 2, memory, 1, &result), 0, ""),
      ROW(aclblasDestroy(handle), 0, ""),
  });
  EXPECT_TRUE(result == 5 && memory[1] == 4);
}

TEST_F(Routing, TracesOneLineForEachLaunch) {
  EXPECT_EQ(trace("ascend910b", Call::parse("ReduceAll bool[4,3,5] values=1 bool[1]")),
            "kernel=reduce_all key=0 blocks=1 ub_peak=640 gm_read=60 gm_written=1 scalar_gm=0 "
            "vector_calls=6 copies=2 instructions=9 cycles=677 S=110 V=309 MTE2=171 MTE3=171\n");
}

TEST_F(Routing, KnowsChipsByTheVendorsNames) {
  const Call call = Call::parse("Mean f32[480000] values=1,3 f32[1]");
  for (const auto& [soc, blocks] :
       {std::pair{"Ascend910B3", "blocks=40 "}, {"ascend910_93", "blocks=48 "}}) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, blocks, trace(soc, call));
  }
}

TEST_F(Routing, KeepsTheRunningStatisticsFromANegativeCount) {
  for (const std::string soc : {"", "ascend310p", "ascend910b", "ascend950"}) {
    const Call call = Call::parse(
        "GatherStats f32[1,1] values=2 f32[1,1] values=9 i32[1] values=-2 f32[1] values=4 f32[1] "
        "values=5 f32[1] f32[1]");
    trace(soc.c_str(), call, soc.empty() ? kInvalid : 0);
    EXPECT_TRUE(call.tensors[3].read()[0] == 4 && call.tensors[4].read()[0] == 5) << soc;
  }
}

TEST_F(Routing, RefusesAnUnknownChip) {
  trace("ascend911", Call::parse("Var f32[2,3] f32[2] dim=1"), ACLNN_ERR_PARAM_INVALID);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "AXISFOLD_SOC = \"ascend911\"", take_message());
}

}  // namespace
}  // namespace client
