// The model's estimate of a launch, on kernels whose cycles can be counted by hand.

#include <gtest/gtest.h>

#include "ascend/model/pipes.hpp"
#include "ascend/small_kernels.hpp"

namespace axisfold::ascend::small_kernels {
namespace {

using model::Pipe;

const Setup kOneOfForty{{"roomy", Arch::arch22, 40, 1 << 20}};

model::Cycles cycles_of(Kernel kernel, const Setup& setup = kOneOfForty) {
  return report_of(kernel, setup).estimate.value_or(model::Cycles{});
}

double busy(Pipe pipe, Kernel kernel, const Setup& setup = kOneOfForty) {
  return cycles_of(kernel, setup).busy[slot(pipe)];
}

TEST(Estimate, ChargesAnIssueItsRepeatsAndItsBarrier) {
  const Kernel kernel = [](Kit& k) {
    const Floats values = k.scratch(100 * 256);
    Duplicate(values, 1.0F, 100 * 64);
    PipeBarrier<PIPE_V>();
    Add(values, values, values, 100 * 64);
    PipeBarrier<PIPE_V>();
    Div(values, values, values, 1);
  };
  EXPECT_EQ(cycles_of(kernel).total, (10 + 100) + 20 + (10 + 200) + 20 + (10 + 4));
  EXPECT_EQ(cycles_of(kernel).instructions, 3);
  EXPECT_FALSE(report_of(kernel, kArch35).estimate.has_value());
}

TEST(Estimate, ACopyTakesItsLatencyOrItsShareOfTheBus) {
  EXPECT_DOUBLE_EQ(busy(Pipe::MTE2, [](Kit& k) { k.load(k.a, 256); }), 170 + 1024 / 115.0);
  // 256 bursts of 4 bytes count as 128 each, at 1.6 TB/s for 40 cores of 1.8 GHz.
  EXPECT_DOUBLE_EQ(busy(Pipe::MTE2,
                        [](Kit& k) {
                          DataCopyPad(k.scratch(256 * 32), k.x, {256, 4, 0, 0, 0},
                                      {false, 0, 0, 0});
                        }),
                   256 * 128 * 40 * 1.8 / 1600);
}

TEST(Estimate, PipesOverlapUntilOneWaitsForAnother) {
  const Kernel beside = [](Kit& k) {
    k.load(k.a);
    Duplicate(k.scratch(100 * 256), 1.0F, 100 * 64);
  };
  const Kernel after = [](Kit& k) {
    k.load(k.a);
    SetFlag<HardEvent::MTE2_V>(0);
    WaitFlag<HardEvent::MTE2_V>(0);
    Duplicate(k.scratch(100 * 256), 1.0F, 100 * 64);
  };
  const double copy = 170 + 128 / 115.0;
  EXPECT_DOUBLE_EQ(cycles_of(beside).total, copy);
  EXPECT_DOUBLE_EQ(cycles_of(after).total, copy + 20 + 110);
}

TEST(Estimate, SyncAllWaitsForTheSlowestCore) {
  const Kernel taking_turns = [](Kit& k) {
    const Floats values = k.scratch(1000 * 256);
    if (GetBlockIdx() == 0) Duplicate(values, 1.0F, 1000 * 64);
    SyncAll();
    if (GetBlockIdx() == 1) Duplicate(values, 1.0F, 1000 * 64);
  };
  EXPECT_EQ(cycles_of(taking_turns, {kOneOfForty.platform, 2}).total, 1010 + 400 + 20 + 1010);
}

template <int kColumns>
void least_of_three_rows(Kit& k) {
  const uint32_t shape[2] = {3, kColumns};
  ReduceMin<half, Pattern::Reduce::AR, true>(k.a.ReinterpretCast<half>(),
                                             k.scratch(3 * kColumns * 2).ReinterpretCast<half>(),
                                             k.b.ReinterpretCast<uint8_t>(), shape, true);
}

TEST(Estimate, CountsTheInstructionsThatACallExpandsInto) {
  // Up to 4080 halves, an instruction folds a repeat of every row. Past that, of one row.
  EXPECT_EQ(cycles_of(least_of_three_rows<4080>).instructions, 31 + 1);
  EXPECT_EQ(cycles_of(least_of_three_rows<4096>).instructions, 3 * 31 + 1);
  EXPECT_EQ(busy(Pipe::V, least_of_three_rows<4096>), 93 * (10 + 4 + 20) + (10 + 3 * 7 + 20));
  EXPECT_EQ(report_of(least_of_three_rows<4096>, kOneOfForty).vector_calls, 1);
}

}  // namespace
}  // namespace axisfold::ascend::small_kernels
