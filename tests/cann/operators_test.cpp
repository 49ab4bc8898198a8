// Results of the aclnn calls against a slow reference in long double.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "cann/client.hpp"
#include "card/published_shapes.hpp"

namespace client {
namespace {

using DataTypes = std::vector<aclDataType>;

const DataTypes kFloats = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16};
const DataTypes kIntegers = {ACL_INT8, ACL_UINT8, ACL_INT16, ACL_INT32, ACL_INT64};
const DataTypes kReals = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16,  ACL_DOUBLE, ACL_INT8,
                          ACL_UINT8, ACL_INT16,   ACL_INT32, ACL_INT64};
constexpr int kTrials = 60;

class Random {
 public:
  std::int64_t below(std::int64_t limit) { return nrand48(state_) / 256 % limit; }
  aclDataType pick(const DataTypes& from) { return from[below(std::ssize(from))]; }

  /// Multiples of 1/64, so that the reference's sums are exact.
  Values values(std::int64_t count, int low, int high) {
    Values result(count);
    for (long double& value : result) value = low + below((high - low) * 64) / 64.0L;
    return result;
  }

  /// Row-major half of the time, and otherwise permuted, with gaps and an offset.
  TensorSpec tensor(aclDataType dtype, const Shape& shape, const Values& values = {}) {
    TensorSpec spec{.dtype = dtype, .shape = shape, .values = values};
    if (below(2) == 0) return spec;
    Shape order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[below(i + 1)]);
    spec.strides = shape;
    std::int64_t stride = 1 + below(2);
    for (const std::int64_t axis : order) {
      spec.strides[axis] = stride;
      stride = stride * shape[axis] + below(2);
    }
    spec.offset = below(4);
    return spec;
  }

 private:
  unsigned short state_[3] = {1, 2, 3};
};

bool names_axis(const Shape& dim, std::int64_t axis, std::int64_t rank) {
  return dim.empty() || std::ranges::count(dim, axis) + std::ranges::count(dim, axis - rank) > 0;
}

struct Reduction {
  Shape shape;
  Shape dim;
  bool keepdim = false;

  [[nodiscard]] Shape output_shape() const {
    Shape result;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (!names_axis(dim, axis, std::ssize(shape))) {
        result.push_back(shape[axis]);
      } else if (keepdim) {
        result.push_back(1);
      }
    }
    return result;
  }

  /// The row-major place in the output to which an element of the input goes.
  [[nodiscard]] std::int64_t output_of(std::int64_t element) const {
    std::int64_t place = 0;
    std::int64_t stride = 1;
    for (std::int64_t axis = std::ssize(shape) - 1; axis >= 0; element /= shape[axis--]) {
      if (names_axis(dim, axis, std::ssize(shape))) continue;
      place += element % shape[axis] * stride;
      stride *= shape[axis];
    }
    return place;
  }

  /// For each output, the sum of `term(element)`.
  template <class Term>
  [[nodiscard]] Values sum(const Term& term) const {
    Values sums(size_of(output_shape()));
    for (std::int64_t i = 0; i < size_of(shape); ++i) sums[output_of(i)] += term(i);
    return sums;
  }

  [[nodiscard]] std::int64_t terms() const { return size_of(shape) / size_of(output_shape()); }
};

Reduction random_reduction(Random& random, int trial) {
  Reduction reduction{.shape = {}, .dim = {}, .keepdim = random.below(2) == 0};
  const int rank = 1 + trial % 8;
  const std::int64_t longest[] = {700, 40, 12, 7, 5, 4, 3, 3};
  for (int axis = 0; axis < rank; ++axis) {
    reduction.shape.push_back(1 + random.below(longest[rank - 1]));
    if (random.below(2) == 0) reduction.dim.push_back(axis - random.below(2) * rank);
  }
  return reduction;
}

/// False if the chosen chip has no kernel for the call.
bool run(const Call& call) {
  const std::vector<Bytes> before = call.snapshot();
  const aclnnStatus status = call.run();
  if (lacks_kernel(status)) return false;
  EXPECT_EQ(status, ACLNN_SUCCESS) << take_message();
  for (std::size_t i = 0; i < call.tensors.size(); ++i) {
    const Tensor& tensor = call.tensors[i];
    EXPECT_TRUE(i < call.input_count() ? tensor.bytes() == before[i] : tensor.gaps_are_untouched())
        << "tensor " << i << " was written where it must not be";
  }
  return true;
}

template <class Exact>
void expect_values(const Tensor& tensor, const Exact& exact) {
  const Values actual = tensor.read();
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_TRUE(is_close(actual[i], exact(i), tensor.spec().dtype))
        << "element " << i << " is " << actual[i] << ", not " << exact(i);
  }
}

TEST(Operators, Logic) {
  Random random;
  DataTypes inputs = kReals;
  inputs.push_back(ACL_BOOL);
  for (const std::string op : {"All", "Any", "ReduceAll"}) {
    for (int trial = 0; trial < kTrials; ++trial) {
      SCOPED_TRACE(op + " " + std::to_string(trial));
      const Reduction r = random_reduction(random, trial);
      const aclDataType in =
          random.pick(op == "ReduceAll" ? DataTypes{ACL_BOOL, ACL_INT8} : inputs);
      const aclDataType out = op == "ReduceAll" ? in : random.pick({ACL_BOOL, ACL_UINT8});
      // About half of the outputs meet an element that decides them.
      Values x(size_of(r.shape));
      for (long double& value : x) {
        const bool decides = random.below(r.terms() * 3 / 2 + 1) == 0;
        value = decides == (op == "Any") ? 1 + random.below(100) : 0;
      }
      const Call call(op, {random.tensor(in, r.shape, x), random.tensor(out, r.output_shape())},
                      {.dim = r.dim, .keepdim = r.keepdim});
      if (!run(call)) continue;
      const Values trues = r.sum([&](std::int64_t i) { return x[i] != 0; });
      expect_values(call.tensors[1],
                    [&](std::size_t k) { return trues[k] >= (op == "Any" ? 1 : r.terms()); });
    }
  }
}

TEST(Operators, Mean) {
  Random random;
  for (int trial = 0; trial < 2 * kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const Reduction r = random_reduction(random, trial);
    const aclDataType in = random.pick(kReals);
    const bool integer = std::ranges::count(kIntegers, in) > 0 && random.below(2) == 0;
    const aclDataType dtype =
        random.pick(integer ? kIntegers : DataTypes{ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_DOUBLE});
    // Whole numbers below 128 survive every cast.
    Values x = random.values(size_of(r.shape), 0, 128);
    for (long double& value : x) value = std::floor(value);
    const Call call("Mean", {random.tensor(in, r.shape, x), random.tensor(dtype, r.output_shape())},
                    {.dim = r.dim, .keepdim = r.keepdim, .dtype = dtype});
    if (!run(call)) continue;
    const Values sums = r.sum([&](std::int64_t i) { return x[i]; });
    expect_values(call.tensors[1], [&](std::size_t k) {
      return integer ? std::trunc(sums[k] / r.terms()) : sums[k] / r.terms();
    });
  }
}

TEST(Operators, Variances) {
  Random random;
  for (const std::string op : {"Var", "VarCorrection", "VarMean", "Std", "StdMeanCorrection"}) {
    for (int trial = 0; trial < kTrials; ++trial) {
      SCOPED_TRACE(op + " " + std::to_string(trial));
      const Reduction r = random_reduction(random, trial);
      const std::int64_t n = r.terms();
      const std::int64_t c = std::min(op == "Var" ? random.below(2) : random.below(5) - 1, n - 1);
      std::vector specs{
          random.tensor(random.pick(kFloats), r.shape, random.values(size_of(r.shape), -3, 7))};
      do {
        specs.push_back(random.tensor(random.pick(kFloats), r.output_shape()));
      } while (specs.size() == 2 && op.find("Mean") != std::string::npos);
      const Call call(op, specs,
                      {.dim = r.dim, .keepdim = r.keepdim, .unbiased = c == 1, .correction = c});
      if (!run(call)) continue;
      const Values x = call.tensors[0].read();
      const Values sums = r.sum([&](std::int64_t i) { return x[i]; });
      const Values squares = r.sum([&](std::int64_t i) { return x[i] * x[i]; });
      expect_values(call.tensors[1], [&](std::size_t k) {
        const long double variance = (n * squares[k] - sums[k] * sums[k]) / (n * (n - c));
        return op.starts_with("Std") ? std::sqrt(variance) : variance;
      });
      if (specs.size() == 3) {
        expect_values(call.tensors[2], [&](std::size_t k) { return sums[k] / n; });
      }
    }
  }
}

TEST(Operators, ReduceStdV2Update) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const Reduction r = random_reduction(random, trial);
    const aclDataType dtype = random.pick(kFloats);
    const bool unbiased = r.terms() > 1 && random.below(2) == 0;
    const bool root = random.below(2) == 0;
    const Call call("ReduceStdV2Update",
                    {random.tensor(dtype, r.shape, random.values(size_of(r.shape), -5, 5)),
                     random.tensor(dtype, r.shape, random.values(size_of(r.shape), -1, 1)),
                     random.tensor(dtype, r.output_shape())},
                    {.dim = r.dim, .keepdim = r.keepdim, .unbiased = unbiased, .if_std = root});
    if (!run(call)) continue;
    const Values x = call.tensors[0].read();
    const Values mean = call.tensors[1].read();
    const Values squares =
        r.sum([&](std::int64_t i) { return (x[i] - mean[i]) * (x[i] - mean[i]); });
    expect_values(call.tensors[2], [&](std::size_t k) {
      const long double variance = squares[k] / (r.terms() - (unbiased ? 1 : 0));
      return root ? std::sqrt(variance) : variance;
    });
  }
}

TEST(Operators, SyncBatchNormGatherStats) {
  Random random;
  for (int trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const std::int64_t n = 1 + random.below(9);
    const std::int64_t c = 1 + random.below(150);
    const aclDataType in = random.pick(kFloats);
    const aclDataType out = random.below(2) == 0 ? in : random.pick(kFloats);
    const Call call("GatherStats",
                    {random.tensor(in, {n, c}, random.values(n * c, 0, 20)),
                     random.tensor(in, {n, c}, random.values(n * c, 100, 200)),
                     random.tensor(random.pick({ACL_INT32, in}), {n}, random.values(n, 8, 32)),
                     random.tensor(in, {c}, random.values(c, 0, 2)),
                     random.tensor(in, {c}, random.values(c, 1, 3)), random.tensor(out, {c}),
                     random.tensor(out, {c})},
                    {.momentum = 0.1F, .eps = 1e-5F});
    std::vector<Values> given;
    given.reserve(call.tensors.size());
    for (const Tensor& tensor : call.tensors) given.push_back(tensor.read());
    if (!run(call)) continue;

    const Reduction rows{.shape = {n, c}, .dim = {0}};
    const Values sums = rows.sum([&](std::int64_t i) { return given[0][i]; });
    const Values squares = rows.sum([&](std::int64_t i) { return given[1][i]; });
    const long double m = std::accumulate(given[2].begin(), given[2].end(), 0.0L);
    const long double momentum = call.attributes.momentum;
    const auto mean = [&](std::size_t k) { return sums[k] / m; };
    const auto variance = [&](std::size_t k) { return squares[k] / m - mean(k) * mean(k); };
    expect_values(call.tensors[3],
                  [&](std::size_t k) { return (1 - momentum) * given[3][k] + momentum * mean(k); });
    expect_values(call.tensors[4], [&](std::size_t k) {
      return (1 - momentum) * given[4][k] + momentum * variance(k) * m / (m - 1);
    });
    expect_values(call.tensors[5], mean);
    expect_values(call.tensors[6],
                  [&](std::size_t k) { return 1 / std::sqrt(variance(k) + call.attributes.eps); });
  }
}

TEST(PublishedShapes, ReduceAllFindsOneFalseElementAnywhere) {
  const std::vector<axisfold::PublishedShape> shapes = axisfold::published_shapes();
  ASSERT_EQ(shapes.size(), 18U);
  for (const auto& [sizes, axes, published_time] : shapes) {
    const Reduction r{sizes, axes};
    SCOPED_TRACE(testing::PrintToString(r.shape));
    const std::int64_t size = size_of(r.shape);
    const Shape out = r.output_shape().empty() ? Shape{1} : r.output_shape();
    const Call call("ReduceAll", {{ACL_BOOL, r.shape}, {ACL_BOOL, out}}, {.dim = r.dim});
    auto* x = static_cast<char*>(call.tensors[0].storage());
    ASSERT_EQ(aclrtMemset(x, size, 1, size), ACL_SUCCESS);
    constexpr std::int64_t kNowhere = -1;
    for (const std::int64_t planted : {std::int64_t{0}, size / 2 + size / 11, size - 1, kNowhere}) {
      Bytes expected(size_of(out), 1);
      if (planted != kNowhere) {
        aclrtMemset(x + planted, 1, 0, 1);
        expected[r.output_of(planted)] = 0;
      }
      const aclnnStatus status = call.run();
      if (lacks_kernel(status)) GTEST_SKIP() << take_message();
      ASSERT_EQ(status, ACLNN_SUCCESS) << take_message();
      EXPECT_TRUE(call.tensors[1].bytes() == expected) << "false at " << planted;
      if (planted != kNowhere) aclrtMemset(x + planted, 1, 1, 1);
    }
  }
}

}  // namespace
}  // namespace client
