// Wrong kernels, each of which must trip one rule of the model.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>

#include "ascend/small_kernels.hpp"

namespace axisfold::ascend::small_kernels {
namespace {

TEST(Rules, M1OffersOnlyTheVendorsTypesAndModes) {
  trips(1, "no arithmetic on int8_t",
        [](Kit& k) { Abs(k.a.ReinterpretCast<int8_t>(), k.a.ReinterpretCast<int8_t>(), 8); });
  trips(1, "from int8_t to float",
        [](Kit& k) { Cast(k.a, k.b.ReinterpretCast<int8_t>(), RoundMode::CAST_NONE, 8); });
  trips(1, "bfloat16_t with CAST_NONE",
        [](Kit& k) { Cast(k.b.ReinterpretCast<bfloat16_t>(), k.a, RoundMode::CAST_NONE, 8); });
  const Kernel from_int = [](Kit& k) {
    Cast(k.a, k.b.ReinterpretCast<int32_t>(), RoundMode::CAST_NONE, 8);
  };
  run(from_int);
  trips(1, "from int32_t to float", from_int, kArch35);
  trips(1, "no logical shift of int32_t", [](Kit& k) {
    ShiftLeft(k.a.ReinterpretCast<int32_t>(), k.a.ReinterpretCast<int32_t>(), 1, 8);
  });
  trips(1, "uint8_t", [](Kit&) { SetAtomicMin<uint8_t>(); });
}

TEST(Rules, M2AndM17KeepBuffersWithinTheirBudget) {
  const Kernel assumes_a_size = [](Kit& k) { k.scratch(100'000); };
  run(assumes_a_size);
  trips(2, "that a core has", assumes_a_size, {{"shrunken", Arch::arch22, 48, kLeastUbBytes}});
  trips(2, "that the launch asked for", assumes_a_size, {kAscend910B, 1, 4096});
  trips(2, "more than 64", [](Kit& k) {
    for (int i = 0; i < 60; ++i) k.scratch(32);
  });
  trips(2, "more than 8", [](Kit& k) {
    TQue<TPosition::VECIN, 1> more;
    k.pipe.InitBuffer(more, 7, 32);
  });
  trips(2, "before InitBuffer", [](Kit&) { TBuf<TPosition::VECCALC>().Get<float>(); });
  trips(2, "of nothing", [](Kit& k) { k.scratch(0); });
}

TEST(Rules, M3KeepsAnAccessInItsBuffer) {
  trips(3, "VECCALC scratch 2: bytes 0 to 1028", [](Kit& k) { Duplicate(k.a, 0.0F, kCount + 1); });
  trips(3, "bytes 992 to 1056",
        [](Kit& k) { DataCopyPad(k.a[248], k.x, {1, 32, 0, 0, 0}, {true, 0, 1, 0}); });
  trips(3, "scratch 5", [](Kit& k) {
    const Floats many = k.scratch(4096);
    ReduceMin(k.b, many, k.scratch(32), 1024);
  });
}

TEST(Rules, M4KeepsAnAccessInItsAllocation) {
  trips(4, "x: bytes 1020 to 1028",
        [](Kit& k) { DataCopyPad(k.a, k.x[255], {1, 8, 0, 0, 0}, {false, 0, 0, 0}); });
  trips(4, "an input is written", [](Kit& k) { k.x.SetValue(0, 1); });
  trips(4, "no allocation", [](Kit& k) {
    float local = 0;
    k.x.SetGlobalBuffer(&local);
    k.x.GetValue(0);
  });
}

TEST(Rules, M5ChecksAlignmentOverlapAndRanges) {
  trips(5, "not a multiple of 32", [](Kit& k) { Duplicate(k.a[1], 0.0F, 8); });
  trips(5, "operands overlap", [](Kit& k) {
    k.fill();
    Abs(k.a[8], k.a, 16);
  });
  trips(5, "operands overlap",
        [](Kit& k) { Cast(k.a, k.a.ReinterpretCast<half>(), RoundMode::CAST_NONE, 8); });
  trips(5, "destination overlap", [](Kit& k) { DataCopy(k.a[8], k.a, 16); });
  trips(5, "would be rounded down", [](Kit& k) { DataCopy(k.b, k.a, 9); });
  trips(5, "blockCount is 65537", [](Kit& k) { DataCopyPad(k.y, k.a, {65537, 4, 0, 0, 0}); });
  trips(5, "memory is -4", [](Kit& k) { DataCopyPad(k.y, k.a, {2, 4, 0, -4, 0}); });
  trips(5, "repeatTime is 256", [](Kit& k) { Brcb(k.b, k.a, 256, {}); });
  trips(5, "down to whole repeats",
        [](Kit& k) { Compares(k.b.ReinterpretCast<uint8_t>(), k.a, 0.0F, CMPMODE::LT, 72); });
  trips(5, "selMode is 2", [](Kit& k) {
    Select(k.a, k.b.ReinterpretCast<uint8_t>(), k.a, 0.0F, SELMODE::VSEL_TENSOR_TENSOR_MODE, 8);
  });
  const Kernel of_nothing = [](Kit& k) { Abs(k.a, k.a, 0); };
  run(of_nothing);
  trips(5, "count is 0", of_nothing, kArch35);
}

TEST(Rules, M6StopsPoisonAtOutputsAndBranches) {
  trips(6, "y: receives", [](Kit& k) { k.store(k.a); });
  trips(6, "y: receives", [](Kit& k) {
    k.fill();
    Add(k.a, k.a, k.b, 8);
    PipeBarrier<PIPE_ALL>();
    k.store(k.a);
  });
  trips(6, "y: receives", [](Kit& k) {
    k.load(k.a, 7);
    PipeBarrier<PIPE_ALL>();
    k.store(k.a);
  });
  trips(6, "y: GetValue", [](Kit& k) { k.y.GetValue(0); });
  trips(
      6, "scratch 3: GetValue",
      [](Kit& k) {
        k.fill();
        Duplicate(k.b, 0.0F, 16);
        PipeBarrier<PIPE_V>();
        ReduceSum(k.b, k.a, k.b[8], 8);
        PipeBarrier<PIPE_ALL>();
        k.b.GetValue(8);
      },
      kArch35);
  trips(6, "buffer 0: GetValue", [](Kit& k) {
    for (int i = 0; i < 2; ++i) {
      Floats t = k.dequeued();
      k.in.FreeTensor(t);
    }
    PipeBarrier<PIPE_ALL>();
    k.in.AllocTensor<float>().GetValue(0);
  });
}

TEST(Rules, M7FollowsABufferThroughItsQueue) {
  trips(7, "while it is queued", [](Kit& k) {
    const Floats t = k.in.AllocTensor<float>();
    k.in.EnQue(t);
    k.load(t);
  });
  trips(7, "after FreeTensor", [](Kit& k) {
    Floats t = k.dequeued();
    k.in.FreeTensor(t);
    Abs(k.a, t, 8);
  });
  trips(7, "FreeTensor is out of", [](Kit& k) {
    Floats t = k.dequeued();
    k.in.FreeTensor(t);
    k.in.FreeTensor(t);
  });
  trips(7, "does not own it", [](Kit& k) {
    Floats t = k.dequeued();
    k.out.FreeTensor(t);
  });
  trips(7, "while it is empty", [](Kit& k) { k.in.DeQue<float>(); });
  trips(7, "past its depth", [](Kit& k) {
    for (int i = 0; i < 2; ++i) k.in.EnQue(k.in.AllocTensor<float>());
  });
  trips(7, "every buffer in use", [](Kit& k) {
    for (int i = 0; i < 3; ++i) k.in.AllocTensor<float>();
  });
  trips(7, "VECIN queue 0, buffer 0: still held", [](Kit& k) { k.dequeued(); });
}

TEST(Rules, M8OrdersTwoPipes) {
  trips(8, "pipe V after the access on pipe MTE2", [](Kit& k) {
    k.load(k.a);
    Abs(k.b, k.a, 8);
  });
  trips(8, "pipe V after the access on pipe MTE3", [](Kit& k) {
    k.fill();
    k.store(k.a);
    Duplicate(k.a, 0.0F, 8);
  });
  trips(8, "y: nothing orders", [](Kit& k) {
    k.fill();
    k.store(k.a);
    DataCopyPad(k.b, k.y, {1, 4, 0, 0, 0}, {false, 0, 0, 0});
  });
  trips(8, "pipe V after", [](Kit& k) {
    SetFlag<HardEvent::MTE2_V>(0);
    k.load(k.a);
    WaitFlag<HardEvent::MTE2_V>(0);
    Abs(k.b, k.a, 8);
  });
  EXPECT_EQ(run([](Kit& k) {
              k.load(k.a);
              SetFlag<HardEvent::MTE2_V>(0);
              WaitFlag<HardEvent::MTE2_V>(0);
              Mul(k.b, k.a, k.a, 8);
              SetFlag<HardEvent::V_MTE3>(0);
              WaitFlag<HardEvent::V_MTE3>(0);
              k.store(k.b);
            }).y[7],
            9);
}

TEST(Rules, M9LetsAQueueOrderOnlyItsOwnPipes) {
  trips(8, "pipe S after the access on pipe MTE2", [](Kit& k) { k.dequeued().GetValue(0); });
  trips(8, "pipe MTE3 after the access on pipe MTE2", [](Kit& k) { k.store(k.dequeued()); });
}

TEST(Rules, M10OrdersOnePipe) {
  const Kernel dependent = [](Kit& k) {
    Duplicate(k.a, 1.0F, 8);
    Abs(k.b, k.a, 8);
  };
  trips(10, "barrier on pipe V", dependent);
  run(dependent, kArch35);
  trips(
      10, "barrier on pipe MTE2",
      [](Kit& k) {
        k.load(k.a);
        k.load(k.a);
      },
      kArch35);
  trips(10, "barrier on pipe MTE3", [](Kit& k) {
    k.fill();
    k.store(k.a);
    k.store(k.a, 4);
  });
}

TEST(Rules, M11PairsFlags) {
  trips(11, "flag V_S 1: awaited", [](Kit&) {
    SetFlag<HardEvent::V_S>(0);
    WaitFlag<HardEvent::V_S>(1);
  });
  trips(11, "set again", [](Kit&) {
    SetFlag<HardEvent::V_S>(0);
    SetFlag<HardEvent::V_S>(0);
  });
  trips(11, "pending at exit", [](Kit&) { SetFlag<HardEvent::V_S>(0); });
  trips(11, "ids run", [](Kit&) { SetFlag<HardEvent::V_S>(6); });
}

TEST(Rules, M12WatchesTheScalarCache) {
  trips(
      12, "on core 1: y: core 0 writes in the same",
      [](Kit& k) {
        k.y.SetValue(GetBlockIdx() * 8, 1);
        k.clean();
      },
      kTwoCores);
  run(
      [](Kit& k) {
        k.y.SetValue(GetBlockIdx() * 16, 1);
        k.clean();
      },
      kTwoCores);
  trips(12, "not cleaned", [](Kit& k) { k.y.SetValue(0, 1); });
  trips(12, "a copy meets", [](Kit& k) {
    k.y.SetValue(0, 1);
    k.fill();
    k.store(k.a, 8);
  });
  trips(
      12, "another core copies",
      [](Kit& k) {
        k.fill();
        if (GetBlockIdx() == 0) {
          k.store(k.a);
        } else {
          k.y.SetValue(8, 1);
        }
      },
      kTwoCores);
  trips(12, "stale", [](Kit& k) {
    k.fill();
    k.store(k.a);
    PipeBarrier<PIPE_ALL>();
    k.y.GetValue(0);
    k.load(k.a);
    PipeBarrier<PIPE_ALL>();
    k.store(k.a);
    PipeBarrier<PIPE_ALL>();
    k.y.GetValue(0);
  });
}

/// Core 0 sets y to 1, and then all meet.
void initialise(Kit& k) {
  k.fill();
  if (GetBlockIdx() == 0) k.store(k.a);
  PipeBarrier<PIPE_ALL>();
  SyncAll();
}

TEST(Rules, M13KeepsCoresApart) {
  trips(
      13, "byte 28 is also used by core 0",
      [](Kit& k) {
        k.fill();
        k.store(k.a, static_cast<int>(GetBlockIdx()) * 7);
      },
      kTwoCores);
  trips(13, "not initialised", [](Kit& k) {
    k.fill();
    SetAtomicMin<float>();
    k.store(k.a);
  });
  trips(13, "under an atomic mode of half", [](Kit& k) {
    initialise(k);
    SetAtomicMin<half>();
    k.store(k.a);
  });
  trips(13, "still on at exit", [](Kit&) { SetAtomicMin<float>(); });
  trips(13, "under way", [](Kit& k) {
    k.fill();
    k.store(k.a);
    SyncAll();
  });
  trips(
      13, "also used",
      [](Kit& k) {
        initialise(k);
        if (GetBlockIdx() == 0) {
          SetAtomicMin<float>();
        } else {
          SetAtomicMax<float>();
        }
        k.store(k.a);
        DisableDmaAtomic();
      },
      kTwoCores);
  EXPECT_EQ(run(
                [](Kit& k) {
                  initialise(k);
                  Duplicate(k.a, GetBlockIdx() == 0 ? -2.0F : 0.0F, 8);
                  PipeBarrier<PIPE_ALL>();
                  SetAtomicMin<float>();
                  k.store(k.a);
                  DisableDmaAtomic();
                },
                kTwoCores)
                .y[0],
            -2);
}

TEST(Rules, M14BringsEveryBlockToEachBarrierInAnyOrder) {
  trips(
      14, "only one of",
      [](Kit&) {
        if (GetBlockIdx() == 1) SyncAll();
      },
      kTwoCores);
  trips(14, "more blocks than cores", [](Kit&) { SyncAll(); }, {kAscend910B, 49});
  trips(14, "type has no barrier", [](Kit&) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    SyncAll();
  });
  static std::string turns;
  const auto turns_in = [](model::BlockOrder order) {
    turns.clear();
    run([](Kit&) { turns += std::to_string(GetBlockIdx()); }, {kAscend910B, 8, 0, order});
    return turns;
  };
  EXPECT_EQ(turns_in(model::BlockOrder::forward), "01234567");
  EXPECT_EQ(turns_in(model::BlockOrder::reversed), "76543210");
  EXPECT_NE(turns_in(model::BlockOrder::shuffled), "01234567");
}

// No kernel can break M15: it is how the model computes.
TEST(Rules, M15RoundsEachStepInTheDocumentedOrder) {
  EXPECT_EQ(run(
                [](Kit& k) {
                  const LocalTensor<half> h = k.a.ReinterpretCast<half>();
                  Duplicate(h, half(2048), 16);
                  for (int i = 0; i < 2; ++i) Adds(h, h, half(1), 16);
                  Cast(k.b, h, RoundMode::CAST_NONE, 8);
                  PipeBarrier<PIPE_ALL>();
                  k.store(k.b);
                },
                kArch35)
                .y[0],
            2048);
  // Repeats that sum to 2^24, 1, 1 and 1: a chain loses each 1, and a tree over the lanes keeps
  // two.
  const Kernel sum = [](Kit& k) {
    Duplicate(k.a, 0.0F, kCount);
    PipeBarrier<PIPE_ALL>();
    k.a.SetValue(0, 0x1p24F);
    for (const int at : {65, 129, 192}) k.a.SetValue(at, 1);
    PipeBarrier<PIPE_ALL>();
    ReduceSum(k.b, k.a, k.b[8], kCount);
    PipeBarrier<PIPE_ALL>();
    k.store(k.b, 0, 1);
  };
  EXPECT_EQ(run(sum).y[0], 0x1p24F);
  EXPECT_EQ(run(sum, kArch35).y[0], 0x1p24F + 2);
  for (std::uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const float low =
        std::ldexp(bits % 1024 + (bits < 1024 ? 0 : 1024), std::max(bits / 1024, 1) - 25);
    const float tie = low + std::ldexp(1.0F, std::max(bits / 1024, 1) - 26);
    ASSERT_TRUE(model::widen_half(bits) == low && half(-low).bits == (bits | 0x8000) &&
                half(tie).bits == bits + bits % 2 && half(std::nextafter(tie, 0.0F)).bits == bits)
        << bits;
  }
}

void idle(float* /*unused*/) {}
void diverge() {
  if (threadIdx.x > 0) asc_syncthreads();
}
void overrun(float* shared) { shared[kCount + threadIdx.x] = 0; }
void read_past(float* x) { asc_ldcg(x + 250 + threadIdx.x); }
void add_undefined(float* shared) { shared[threadIdx.x] += 1; }
void pass_on(float* shared, bool waits) {
  shared[threadIdx.x] = 2;
  if (waits) asc_syncthreads();
  shared[64 + threadIdx.x] = shared[(threadIdx.x + 1) % blockDim.x];
}

TEST(Rules, M16WatchesSimtThreads) {
  trips(16, "2049 threads", [](Kit& k) { asc_vf_call<idle>(dim3{2049}, k.shared()); }, kArch35);
  trips(16, "32 KiB", [](Kit& k) { asc_vf_call<idle>(dim3{32}, k.shared()); },
        {kAscend950, 1, 217 * 1024});
  trips(
      16, "neither to UB",
      [](Kit&) {
        float local = 0;
        asc_vf_call<idle>(dim3{32}, &local);
      },
      kArch35);
  trips(16, "not every thread", [](Kit&) { asc_vf_call<diverge>(dim3{32}); }, kArch35);
  trips(
      16, "scratch 2: its contents depend",
      [](Kit& k) {
        k.fill();
        asc_vf_call<pass_on>(dim3{32}, k.shared(), false);
      },
      kArch35);
  run([](Kit& k) { asc_vf_call<pass_on>(dim3{32}, k.shared(), true); }, kArch35);
  trips(
      3, "a thread writes outside", [](Kit& k) { asc_vf_call<overrun>(dim3{32}, k.shared()); },
      kArch35);
  trips(
      4, "no allocation", [](Kit& k) { asc_vf_call<read_past>(dim3{32}, k.memory.y.data()); },
      kArch35);
  trips(
      6, "GetValue",
      [](Kit& k) {
        asc_vf_call<add_undefined>(dim3{32}, k.shared());
        PipeBarrier<PIPE_ALL>();
        k.a.GetValue(0);
      },
      kArch35);
}

}  // namespace
}  // namespace axisfold::ascend::small_kernels
