// Where the chips differ, or the vendor's header says more than its manual.

#include <gtest/gtest.h>

#include "ascend/small_kernels.hpp"

namespace axisfold::ascend::small_kernels {
namespace {

template <int kRows, int kColumns>
void sum_rows(Kit& k) {
  const uint32_t shape[2] = {kRows, kColumns};
  ReduceSum<float, Pattern::Reduce::AR, true>(k.scratch(kRows * 4),
                                              k.scratch(kRows * (kColumns + 7) * 4),
                                              k.b.ReinterpretCast<uint8_t>(), shape, true);
}

TEST(Chips, PatternReductionsReadPaddedRowsOnArch22AndPackedOnesOnArch35) {
  const Kernel two_padded_rows = [](Kit& k) {
    Duplicate(k.a, 0.0F, 16);
    PipeBarrier<PIPE_ALL>();
    for (int i = 0; i < 6; ++i) k.a.SetValue(i / 3 * 8 + i % 3, static_cast<float>(i + 1));
    PipeBarrier<PIPE_ALL>();
    const uint32_t shape[2] = {2, 3};
    ReduceSum<float, Pattern::Reduce::AR, true>(k.b, k.a, k.b[8].ReinterpretCast<uint8_t>(), shape,
                                                true);
    PipeBarrier<PIPE_ALL>();
    k.store(k.b, 0, 2);
  };
  EXPECT_EQ(run(two_padded_rows).y[1], 15);
  EXPECT_EQ(run(two_padded_rows, kArch35).y[1], 0);
}

// The two 1s outlast 2^24 only if they meet each other first.
TEST(Chips, SumALongRowEachInItsOwnOrder) {
  const Kernel long_row = [](Kit& k) {
    Duplicate(k.a, 0.0F, kCount);
    PipeBarrier<PIPE_ALL>();
    k.a.SetValue(0, 0x1p24F);
    for (const int at : {1, 65}) k.a.SetValue(at, 1);
    PipeBarrier<PIPE_ALL>();
    const uint32_t shape[2] = {1, kCount};
    ReduceSum<float, Pattern::Reduce::AR, true>(k.b, k.a, k.b[8].ReinterpretCast<uint8_t>(), shape,
                                                true);
    PipeBarrier<PIPE_ALL>();
    k.store(k.b, 0, 1);
  };
  EXPECT_EQ(run(long_row).y[0], 0x1p24F);
  EXPECT_EQ(run(long_row, kArch35).y[0], 0x1p24F + 2);
}

template <int kRows, int kRoom>
void sum_columns(Kit& k) {
  const uint32_t shape[2] = {kRows, 8};
  ReduceSum<float, Pattern::Reduce::RA, true>(k.a, k.scratch(kRoom), k.b.ReinterpretCast<uint8_t>(),
                                              shape, true);
}

TEST(Chips, Arch35WritesAWholeRegisterOverAFewShortRows) {
  trips(3, "bytes 0 to 256 pass its size of 128", sum_columns<4, 128>, kArch35);
  trips(3, "bytes 0 to 256 pass its size of 224", sum_columns<7, 224>, kArch35);
  run(sum_columns<7, 256>, kArch35);
  run(sum_columns<3, 96>, kArch35);
  run(sum_columns<4, 128>);
  trips(
      6, "nothing defined",
      [](Kit& k) {
        k.fill();
        const uint32_t shape[2] = {4, 8};
        ReduceSum<float, Pattern::Reduce::RA, true>(k.b, k.a, k.b[8].ReinterpretCast<uint8_t>(),
                                                    shape, true);
        PipeBarrier<PIPE_ALL>();
        k.store(k.a[56]);
      },
      kArch35);
}

TEST(Chips, SumBlocksIntoOtherRoom) {
  const Kernel ones = [](Kit& k) {
    k.fill();
    ReduceDataBlock<ReduceType::SUM>(k.b, k.a, 64, 2, 1, 1, 8);
    PipeBarrier<PIPE_ALL>();
    k.store(k.b, 0, 16);
  };
  EXPECT_EQ(run(ones).y[15], 8);
  trips(5, "operands overlap",
        [](Kit& k) { ReduceDataBlock<ReduceType::SUM>(k.a, k.a, 64, 2, 1, 1, 8); });
  trips(5, "repeatTime is 256",
        [](Kit& k) { ReduceDataBlock<ReduceType::SUM>(k.b, k.a, 64, 256, 1, 1, 8); });
}

TEST(Chips, Arch22LimitsTheRowsThatItSums) {
  run(sum_rows<248, 72>, kRoomy);
  run(sum_rows<249, 72>, {kAscend950});
  trips(5, "long rows is 249", sum_rows<249, 72>, kRoomy);
  trips(5, "short rows is 4080", sum_rows<4080, 8>, kRoomy);
  trips(5, "8 KiB is 17", sum_rows<17, 2048>, kRoomy);
  trips(5, "operands overlap", [](Kit& k) {
    const uint32_t shape[2] = {2, 8};
    ReduceSum<float, Pattern::Reduce::RA, true>(k.b, k.a, k.a.ReinterpretCast<uint8_t>(), shape,
                                                true);
  });
}

TEST(Chips, EachNeedsScratchForOneKindOfReduction) {
  const Kernel least = [](Kit& k) { ReduceMin(k.b, k.a, k.a, kCount); };
  const Kernel sum = [](Kit& k) { ReduceSum(k.b, k.a, k.a, kCount); };
  run(sum);
  run(least, kArch35);
  trips(5, "operands overlap", least);
  trips(5, "operands overlap", sum, kArch35);
  trips(5, "count is 0", [](Kit& k) { ReduceMin(k.b, k.a, k.b[8], 0); });
}

TEST(Chips, OnlyArch35CopiesRowsThatOverlap) {
  const Kernel same_row = [](Kit& k) { DataCopyPad(k.a, k.x, {2, 8, -8, 0, 0}, {false, 0, 0, 0}); };
  run(same_row, kArch35);
  trips(5, "memory is -8", same_row);
}

/// Gathers `kElements` halves, from `kBase` bytes on, with offsets of `kStep` bytes times the
/// index.
template <int kElements, int kStep, int kBase>
void gather_halves(Kit& k) {
  const LocalTensor<int32_t> offsets = k.scratch(4 * kElements).ReinterpretCast<int32_t>();
  CreateVecIndex(offsets, 0, kElements);
  PipeBarrier<PIPE_V>();
  Muls(offsets, offsets, kStep, kElements);
  PipeBarrier<PIPE_V>();
  Gather(k.scratch(2 * kElements).ReinterpretCast<half>(), k.a.ReinterpretCast<half>(),
         offsets.ReinterpretCast<uint32_t>(), kBase, kElements);
}

TEST(Chips, LimitAGatherEachInItsOwnWay) {
  run(gather_halves<32767, 0, 0>, kRoomy);
  run(gather_halves<32768, 0, 0>, {kAscend950});
  trips(5, "count is 32768", gather_halves<32768, 0, 0>, kRoomy);
  trips(5, "an offset is 131072", gather_halves<2, 1 << 17, 0>, kArch35);
  trips(3, "bytes 0 to 1026", gather_halves<2, 1022, 2>);
  trips(5, "whole number of elements", gather_halves<2, 3, 0>);
  trips(6, "offsets that nothing",
        [](Kit& k) { Gather(k.b, k.a, k.a.ReinterpretCast<uint32_t>(), 0, 8); });
}

TEST(Chips, Arch22StartsAnIndexOnTheScalarPipe) {
  const Kernel after_a_vector_call = [](Kit& k) {
    Duplicate(k.a, 0.0F, 8);
    PipeBarrier<PIPE_V>();
    CreateVecIndex(k.a.ReinterpretCast<int32_t>(), 0, 8);
  };
  run(after_a_vector_call, kArch35);
  trips(8, "pipe S after the access on pipe V", after_a_vector_call);
}

TEST(Chips, HaveOnePipeWhoseFetchedEventIsNotReserved) {
  trips(2, "another is still alive", [](Kit&) { const TPipe second; });
  trips(11, "set again", [](Kit&) {
    for (int i = 0; i < 2; ++i) {
      SetFlag<HardEvent::V_S>(GetTPipePtr()->FetchEventID(HardEvent::V_S));
    }
  });
}

}  // namespace
}  // namespace axisfold::ascend::small_kernels
