#pragma once

// Runs a kernel of a few lines on the model, to see which rule it trips, if any.

#include <gtest/gtest.h>

#include <array>

#include "ascend/model/device.hpp"
#include "ascend/model/violation.hpp"
#include "simt_api/asc_simt.h"

namespace axisfold::ascend::small_kernels {

using namespace AscendC;
using Floats = LocalTensor<float>;

inline constexpr int kCount = 256;

struct Memory {
  alignas(64) std::array<float, kCount> x;
  alignas(64) std::array<float, kCount> y;
};

/// What most of the kernels start from: an input x, an output y, two queues and two scratch
/// buffers.
struct Kit {
  explicit Kit(Memory& given) : memory(given) {
    x.SetGlobalBuffer(given.x.data());
    y.SetGlobalBuffer(given.y.data());
    pipe.InitBuffer(in, 2, 256);
    pipe.InitBuffer(out, 1, 256);
    a = scratch(1024);
    b = scratch(1024);
  }

  Floats scratch(std::int64_t bytes) {
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, bytes);
    return buffer.Get<float>();
  }
  void load(const Floats& to, int count = 8) const {
    DataCopyPad(to, x, {1, count * 4, 0, 0, 0}, {false, 0, 0, 0});
  }
  void store(const Floats& from, int at = 0, int count = 8) const {
    DataCopyPad(y[at], from, {1, count * 4, 0, 0, 0});
  }
  /// Leaves `a` defined, and every pipe idle.
  void fill() const {
    Duplicate(a, 1.0F, kCount);
    PipeBarrier<PIPE_ALL>();
  }
  Floats dequeued() {
    const Floats tensor = in.AllocTensor<float>();
    load(tensor);
    in.EnQue(tensor);
    return in.DeQue<float>();
  }
  void clean() const { DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(y); }
  [[nodiscard]] float* shared() const {
    return reinterpret_cast<float*>(a.GetPhyAddr());  // NOLINT(performance-no-int-to-ptr)
  }

  Memory& memory;
  GlobalTensor<float> x, y;
  TPipe pipe;
  TQue<TPosition::VECIN, 1> in;
  TQue<TPosition::VECOUT, 1> out;
  Floats a, b;
};

using Kernel = void (*)(Kit&);

struct Setup {
  Platform platform = kAscend910B;
  int blocks = 1;
  int ub_bytes = 0;  ///< The platform's, if 0.
  model::BlockOrder order = model::BlockOrder::forward;
};

inline model::Report launch(Kernel kernel, const Setup& setup, Memory& memory) {
  memory.x.fill(3);
  model::Device device(setup.platform, setup.order);
  device.declare({"x", reinterpret_cast<uint8_t*>(&memory.x), sizeof memory.x, Role::input});
  device.declare({"y", reinterpret_cast<uint8_t*>(&memory.y), sizeof memory.y, Role::output});
  const auto body = [&] {
    Kit kit(memory);
    kernel(kit);
  };
  device.launch("wrong",
                {setup.blocks, 0, setup.ub_bytes > 0 ? setup.ub_bytes : setup.platform.ub_bytes},
                model::Body::of(body));
  return device.reports().back();
}

inline Memory run(Kernel kernel, const Setup& setup = {}) {
  Memory memory{};
  launch(kernel, setup, memory);
  return memory;
}

inline model::Report report_of(Kernel kernel, const Setup& setup) {
  Memory memory{};
  return launch(kernel, setup, memory);
}

inline void trips(int rule, const char* words, Kernel kernel, const Setup& setup = {}) {
  try {
    run(kernel, setup);
    ADD_FAILURE() << "not noticed: " << words;
  } catch (const model::Violation& violation) {
    EXPECT_EQ(violation.rule(), rule) << violation.what();
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, violation.what());
  }
}

inline const Setup kArch35{kAscend950, 1, 64 * 1024};
inline const Setup kTwoCores{kAscend910B, 2};
inline const Setup kRoomy{{"roomy", Arch::arch22, 1, 1 << 20}};

}  // namespace axisfold::ascend::small_kernels
