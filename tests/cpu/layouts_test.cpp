// Every operator, dtype, selection and loop, on tensors that touch unmapped pages, against integer
// arithmetic.

#include <gtest/gtest.h>

#include <climits>
#include <deque>
#include <memory>
#include <set>

#include "api/state.hpp"
#include "core/bounds.hpp"
#include "cpu/guarded_tensor.hpp"
#include "cpu/line_plan.hpp"
#include "cpu/plan.hpp"

namespace axisfold::test {
namespace {

using core::Op, core::Role, core::Statistic;
using std::int64_t;

constexpr int kRealDTypes = static_cast<int>(DType::complex64);
constexpr int kInitial = 1;

/// Shrinks tiles and tasks, so that a small tensor has ragged edges, merges and threads.
constexpr cpu::Tuning tiny_tuning() {
  cpu::Tuning tuning;
  tuning.short_plane_bytes = tuning.long_plane_bytes = tuning.min_run_bytes = 256;
  tuning.min_cached_run_bytes = 256;
  tuning.min_unmerged_run_bytes = 128;
  tuning.transposed_tile_bytes = tuning.min_task_work = 512;
  tuning.reread_tile_bytes = tuning.max_tile_work = 4096;
  tuning.staged_tile_bytes = 2048;
  tuning.crossing_run_bytes = 32;
  tuning.round_bytes = 4096;
  tuning.min_terms_per_round = 3;
  tuning.free_state_bytes = 4096;
  tuning.min_lines_per_collapse = 2;
  tuning.min_lines_to_join = 4;
  return tuning;
}

/// Of one output's selected terms.
struct Sums {
  int64_t count = 0;
  int64_t total_weight = 0;
  int64_t sum = 0;
  int64_t squares = 0;
  int64_t cubes = 0;
  int64_t fourths = 0;
  int64_t squares_about_mean = 0;
  int64_t zeros = 0;
  int least = INT_MAX;
  int greatest = INT_MIN;
  int64_t nans = 0;
  int64_t position = 0;  ///< Of the next term, selected or not.
  int64_t first_least = 0;
  int64_t first_greatest = 0;
  double first = NAN;
  double last = NAN;
  double product = 1;

  void add(int value, int weight, int mean) {
    if (++count == 1) first = value;
    last = value;
    product *= value;
    if (value < least) first_least = position;
    if (value > greatest) first_greatest = position;
    sum += value * weight;
    total_weight += weight;
    squares += weight * value * value;
    cubes += int64_t{weight} * value * value * value;
    fourths += int64_t{weight} * value * value * value * value;
    squares_about_mean += weight * (value - mean) * (value - mean);
    zeros += value == 0 ? 1 : 0;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
};

/// The central moments, each times the weight to its own power, are integers.
double expected_shape(Statistic statistic, const Sums& s) {
  const core::Int128 w = s.total_weight;
  const core::Int128 sum = s.sum;
  const auto second = static_cast<double>(w * s.squares - sum * sum);
  const auto third =
      static_cast<double>(w * w * s.cubes - 3 * w * sum * s.squares + 2 * sum * sum * sum);
  const auto fourth =
      static_cast<double>(w * w * w * s.fourths - 4 * w * w * sum * s.cubes +
                          6 * w * sum * sum * s.squares - 3 * sum * sum * sum * sum);
  return statistic == Statistic::skewness ? third / second / std::sqrt(second)
                                          : fourth / second / second - 3;
}

double expected(const core::Request& request, Statistic statistic, const Sums& s) {
  const auto weight = static_cast<double>(s.total_weight);
  const double variance =
      request.tensors.inputs[Role::mean] != nullptr
          ? static_cast<double>(s.squares_about_mean) / weight
          : static_cast<double>(s.total_weight * s.squares - s.sum * s.sum) / (weight * weight);
  const bool has_initial = request.scalars.initial.has_value();
  switch (statistic) {
    case Statistic::every:
      if (request.op == Op::all_finite) return s.nans == 0 ? 1 : 0;
      if (request.op == Op::allnan) return s.count == 0 ? 1 : 0;
      return s.zeros == 0 && (request.op == Op::all || s.greatest <= 126) ? 1 : 0;
    case Statistic::some:
      return (request.op == Op::anynan ? s.nans > 0 : s.zeros < s.count) ? 1 : 0;
    case Statistic::count:
      return static_cast<double>(s.count);
    case Statistic::index:
      return static_cast<double>(request.op == Op::argmin || request.op == Op::nanargmin
                                     ? s.first_least
                                     : s.first_greatest);
    case Statistic::sum:
      return static_cast<double>(s.sum);
    case Statistic::product:
      return s.product;
    case Statistic::mean:
      return static_cast<double>(s.sum) / weight;
    case Statistic::norm:
      return std::sqrt(static_cast<double>(s.squares));
    case Statistic::variance:
      return variance;
    case Statistic::deviation:
      return std::sqrt(variance);
    case Statistic::skewness:
    case Statistic::kurtosis:
      return expected_shape(statistic, s);
    case Statistic::least:
      if (has_initial) return std::min(s.least, kInitial);
      return s.count > 0 ? s.least : NAN;
    case Statistic::greatest:
      if (has_initial) return std::max(s.greatest, kInitial);
      return s.count > 0 ? s.greatest : NAN;
    case Statistic::first:
      return s.first;
    case Statistic::last:
      return s.last;
    default:
      ADD_FAILURE() << "no reference for " << core::statistic_name(statistic);
      return 0;
  }
}

bool is_close(double found, double wanted, Statistic statistic, DType dtype) {
  if (std::isnan(wanted)) return std::isnan(found);
  if (dtype == DType::float16 && wanted > 65504) return found >= 65504;
  double epsilon = dtype == DType::float64 ? 0x1p-50 : 0;
  if (dtype == DType::float32) epsilon = 0x1p-23;
  if (dtype == DType::float16) epsilon = 0x1p-10;
  if (dtype == DType::bfloat16) epsilon = 0x1p-7;
  if (statistic == Statistic::skewness || statistic == Statistic::kurtosis) {
    // These cancel, and their bound is on a moment of the absolute deviations, which is at least 1.
    const double bound = dtype == DType::float64 ? 1e-12 : std::max(epsilon, 1e-6);
    return std::abs(found - wanted) <= bound * std::max(std::abs(wanted), 1.0);
  }
  return std::abs(found - wanted) <= epsilon * wanted;
}

Dims random_shape(Random& random) {
  constexpr std::array<int64_t, 18> kSizes{1,  2,  2,  3,  3,  4,  5,   7,   9,
                                           15, 16, 17, 33, 64, 67, 130, 259, 700};
  for (;;) {
    Dims shape;
    for (auto rank = random() % 5; rank > 0; --rank) {
      shape.push_back(kSizes[random() % kSizes.size()]);
    }
    if (View(nullptr, DType::uint8, shape).size() <= 6000) return shape;
  }
}

/// The row-major index of an element, in a tensor that has size 1 on the `collapsed` axes.
std::size_t index_without(std::size_t index, const Dims& shape, core::AxisMask collapsed) {
  std::size_t result = 0;
  std::size_t step = 1;
  for (int axis = shape.size() - 1; axis >= 0; index /= shape[axis--]) {
    if (core::is_reduced(collapsed, axis)) continue;
    result += index % shape[axis] * step;
    step *= shape[axis];
  }
  return result;
}

/// An input in a random layout, broadcast along some axes, with a copy of its values.
class Operand {
 public:
  template <class Draw>
  Operand(Random& random, DType dtype, const Dims& shape, core::AxisMask broadcast, Draw draw)
      : shape_(shape),
        broadcast_(broadcast),
        tensor_(random, dtype, core::output_shape(shape, broadcast, true), random() % 2 == 0),
        view_(tensor_.view()) {
    for (std::size_t i = 0; i < tensor_.size(); ++i) {
      const int stored = draw();
      tensor_.set(i, stored);
      values_.push_back(dtype == DType::boolean ? std::min(stored, 1) : stored);
    }
  }

  [[nodiscard]] const View* view() const { return &view_; }
  [[nodiscard]] int at(std::size_t index) const {
    return values_[broadcast_ == 0 ? index : index_without(index, shape_, broadcast_)];
  }
  void set_nan(std::size_t index) { tensor_.set_nan(index); }

 private:
  Dims shape_;
  core::AxisMask broadcast_;
  GuardedTensor tensor_;
  View view_;
  std::vector<int> values_;
};

/// One random call of an operator, and what it should give.
class Case {
 public:
  Case(Random& random, Op op, DType dtype)
      : random_(random),
        row_(core::row_of(op)),
        shape_(random_shape(random)),
        request_{op, {}, random() % (1U << shape_.size()), true},
        kept_(core::output_shape(shape_, request_.reduced, true)),
        sums_(View(nullptr, DType::uint8, kept_).size()) {
    draw_inputs(dtype);
    if ((row_.takes & core::kBounds) != 0) request_.scalars = {.low = 1, .high = 126};
    if ((row_.takes & core::kInitial) != 0 && (one_in(4) || (where_ && !core::is_float(dtype)))) {
      request_.scalars.initial = kInitial;
    }
    const bool takes_nan = row_.skips_nan || op == Op::nancount || op == Op::allnan ||
                           op == Op::anynan || op == Op::all_finite;
    for (std::size_t i = 0; i < size(); ++i) {
      const int weight = weights_ ? weights_->at(i) : 1;
      const bool is_selected = (!where_ || where_->at(i) != 0) && weight != 0;
      // What is left out may hold anything.
      const bool is_nan = core::is_float(dtype) && (!is_selected || takes_nan) && one_in(3);
      if (is_nan) x_->set_nan(i);
      Sums& sums = sums_[index_without(i, shape_, request_.reduced)];
      if (is_selected && is_nan) ++sums.nans;
      if (is_selected && !is_nan) sums.add(x_->at(i), weight, mean_ ? mean_->at(i) : 0);
      ++sums.position;
    }
    for (const Statistic statistic : row_.results) {
      outputs_.emplace_back(random, core::default_dtype(statistic, request_.term_dtype()), kept_,
                            one_in(2));
      views_.push_back(outputs_.back().view());
    }
  }

  /// Returns the loop of the walk, if there was one.
  std::optional<cpu::Loop> run_plan() {
    for (std::size_t i = 0; i < views_.size(); ++i) request_.tensors.outputs.at(i) = &views_[i];
    core::Arena arena(core::Arena::Lifetime::any);
    const core::Problem problem(request_);
    needs_terms_ = problem.signature().needs_selected_term();
    if (const auto* line = one_in(2) ? cpu::LinePlan::try_make(problem, arena) : nullptr) {
      line->run(core::addresses_of(request_.tensors), {arena});
      description_ = "as one line";
      return std::nullopt;
    }
    const cpu::Plan plan(problem, arena, one_in(2) ? cpu::kTuning : tiny_tuning());
    plan.run(core::addresses_of(request_.tensors), {arena});
    description_ = plan.describe();
    return plan.walk().schedule.loop;
  }

  /// Through a state of no terms that takes the input in, and is merged with another.
  void run_states() {
    request_.destination = core::Destination::state;
    const core::Problem problem(request_);
    // Such a state cannot be finished.
    if (problem.signature().needs_selected_term() &&
        std::ranges::count(sums_, 0, &Sums::count) > 0) {
      request_.destination = core::Destination::outputs;
      run_plan();
      return;
    }
    api::State updated(problem.signature(), kept_);
    updated.update(problem);
    api::State state = one_in(2) ? api::State(problem) : api::State(updated);
    api::State nothing(problem.signature(), kept_);
    nothing.shrink();
    state.merge(nothing);
    state.shrink();
    for (int i = 0; i < row_.results.size(); ++i) state.finish(row_.results[i], 0, views_[i]);
    description_ = "through states";
  }

  void check() {
    SCOPED_TRACE(std::string(row_.name) + (where_ ? " where" : "") + (mean_ ? " mean" : "") +
                 (weights_ ? " weights" : "") + "\n" + description_);
    for (int result = 0; result < row_.results.size(); ++result) {
      for (std::size_t i = 0; i < sums_.size(); ++i) {
        // The public functions refuse such an output before they plan.
        if (needs_terms_ && sums_[i].count == 0) continue;
        const double found = outputs_[result].get(i);
        const double wanted = expected(request_, row_.results[result], sums_[i]);
        if (!is_close(found, wanted, row_.results[result], views_[result].dtype())) {
          FAIL() << "result " << result << ", output " << i << ": " << found << ", not " << wanted;
        }
      }
      ASSERT_TRUE(outputs_[result].gaps_are_intact());
    }
  }

 private:
  bool one_in(std::size_t count) { return random_() % count == 0; }
  [[nodiscard]] std::size_t size() const { return View(nullptr, DType::uint8, shape_).size(); }

  void draw_inputs(DType dtype) {
    const auto any_value = [&] { return static_cast<int>(random_() % 127) + 1; };
    const auto any_dtype = [&] {
      return one_in(2) ? dtype : static_cast<DType>(random_() % kRealDTypes);
    };
    const auto any_axes = [&] { return one_in(2) ? 0 : random_() % (1U << shape_.size()); };
    // About one rare element for each output, so that logical results are a mix.
    const std::size_t rarity = 2 * size() / sums_.size();
    auto& inputs = request_.tensors.inputs;
    x_ = std::make_unique<Operand>(random_, dtype, shape_, 0, [&] {
      if (row_.results.has(Statistic::product)) return one_in(rarity) ? 3 : 1;
      return one_in(rarity) != (request_.op == Op::any) ? 0 : any_value();
    });
    inputs[Role::x] = x_->view();
    if ((row_.takes & core::kMean) != 0 && one_in(2)) {
      inputs[Role::mean] = mean_
                               .emplace(random_, any_dtype(), shape_,
                                        one_in(3) ? request_.reduced : any_axes(), any_value)
                               .view();
    }
    if (one_in(3)) {
      inputs[Role::where] = where_
                                .emplace(random_, DType::boolean, shape_, any_axes(),
                                         [&] { return one_in(2) ? 0 : any_value(); })
                                .view();
    }
    if ((row_.takes & core::kWeights) != 0 && one_in(2)) {
      inputs[Role::weights] =
          weights_
              .emplace(random_, any_dtype(), shape_, any_axes(), [&] { return any_value() % 4; })
              .view();
    }
  }

  Random& random_;
  const core::Operator& row_;
  const Dims shape_;
  core::Request request_;
  const Dims kept_;
  std::vector<Sums> sums_;
  std::unique_ptr<Operand> x_;
  std::optional<Operand> mean_;
  std::optional<Operand> where_;
  std::optional<Operand> weights_;
  std::deque<GuardedTensor> outputs_;
  std::deque<MutableView> views_;
  std::string description_;
  bool needs_terms_ = false;
};

std::vector<Op> public_operators() {
  std::vector<Op> ops;
  for (const core::Operator& row : core::kOperators) {
    if (row.is_public) ops.push_back(core::op_named(row.name));
  }
  return ops;
}

class Layouts : public testing::TestWithParam<int> {};

TEST_P(Layouts, AgreeWithIntegerArithmeticAndStayInBounds) {
  Random random(GetParam());
  std::set<std::optional<cpu::Loop>> loops;
  for (const Op op : public_operators()) {
    for (int trial = 0; trial < 70; ++trial) {
      Case call(random, op, static_cast<DType>(GetParam()));
      if (trial % 7 == 0) {
        call.run_states();
      } else {
        loops.insert(call.run_plan());
      }
      ASSERT_NO_FATAL_FAILURE(call.check());
    }
  }
  EXPECT_EQ(loops.size(), 5U);
}

INSTANTIATE_TEST_SUITE_P(EveryRealDType, Layouts, testing::Range(0, kRealDTypes),
                         [](const auto& test) {
                           return std::string(name_of(static_cast<DType>(test.param)));
                         });

TEST(Scratch, StaysWithinTheContractForAnyShape) {
  Random random(7);
  const std::vector<Op> ops = public_operators();
  for (int trial = 0; trial < 30000; ++trial) {
    Dims shape;
    Dims strides;
    Dims crossing;
    for (auto rank = 1 + random() % 4; rank > 0; --rank) {
      crossing.push_back(View(nullptr, DType::uint8, shape).size());
      shape.push_back(1 + static_cast<int64_t>(random() % (2U << random() % 13)));
    }
    const auto dtype = static_cast<DType>(random() % kRealDTypes);
    const View dense(nullptr, dtype, shape);
    for (const int64_t stride : dense.byte_strides()) {
      strides.push_back(stride * (trial % 3 == 0 ? 2 : 1));
    }
    const View x = View::from_bytes(nullptr, dtype, shape, strides,
                                    trial % 5 == 0 ? std::endian::big : std::endian::little);
    const Op op = ops[random() % ops.size()];
    const View mean = trial % 2 == 0 ? View(nullptr, DType::float64, shape)
                                     : View(nullptr, DType::float32, shape, crossing);
    const View where(nullptr, DType::boolean, shape, crossing);
    const core::Problem problem(
        {.op = op,
         .tensors = {core::Inputs(&x)
                         .with(core::Role::mean, op == Op::std ? &mean : nullptr)
                         .with(core::Role::where,
                               trial % 7 == 0 && core::is_float(dtype) ? &where : nullptr)},
         .reduced = random() % (1U << shape.size()),
         .destination = core::Destination::nowhere});
    core::Arena layouts(core::Arena::Lifetime::any);
    const cpu::Plan plan(problem, layouts);
    ASSERT_LE(layouts.heap_bytes() + plan.memory_needed(1),
              (1 << 20) + x.size() / 50 * size_of(dtype))
        << core::row_of(op).name << " of " << name_of(dtype) << "\n"
        << plan.describe();
  }
}

}  // namespace
}  // namespace axisfold::test
