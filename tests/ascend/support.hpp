#pragma once

// Tensors, random cases and comparisons for the kernels' tests. The CPU engine is the reference.
//
// CANN publishes two standards of accuracy for operators. "Standard A" is the experimental one,
// which bounds relative errors. "Standard B" is the mixed-tolerance one, as in
// docs/reference/ascend.md.

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "ascend/host/operators.hpp"
#include "ascend/model/device.hpp"
#include "axisfold/reductions.hpp"

namespace axisfold::ascend::testing {

using Values = std::vector<double>;
using Reports = std::vector<model::Report>;

inline const std::vector kFloats{DType::float32, DType::float16, DType::bfloat16};

struct Outcome {
  double error = 0;  ///< In units of standard B's tolerance.
  Reports reports;
};

/// A tensor that owns its memory. Bytes outside its elements hold a pattern.
class Array {
 public:
  /// Row-major without `strides`. `lead` is its distance in bytes from a 64-byte boundary.
  Array(DType dtype, const Dims& shape, const Dims& strides = {}, std::int64_t lead = 0);
  Array(Array&&) = default;

  /// In row-major order. Floats are rounded.
  Array& set(const Values& values);
  [[nodiscard]] Values values() const;
  [[nodiscard]] MutableView view() const;
  /// Overwrites the elements, and says whether all of the memory then holds the pattern.
  [[nodiscard]] bool only_elements_were_written();

  Tensor tensor;

 private:
  std::vector<std::uint8_t> storage_;
};

/// A platform and a block order, for rules M14 and M17.
struct Variation {
  Platform platform;
  model::BlockOrder order = model::BlockOrder::forward;

  /// Runs a program with a workspace of its own.
  Reports run(const Program& program) const;  // NOLINT(modernize-use-nodiscard)
  [[nodiscard]] std::string name() const;
};

/// The architecture's fewest and most cores, with its whole UB and a shrunken one, in each order.
std::vector<Variation> variations(const Platform& platform);
/// Those of arch22 and arch35.
std::vector<Variation> vector_variations();

struct Shape {
  Dims sizes;
  Dims dims;
  bool keepdim = true;

  [[nodiscard]] Dims reduced() const;
  [[nodiscard]] Options options() const;
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] std::string name() const;
};

class Random {
 public:
  std::int64_t below(std::int64_t limit);
  double between(double low, double high);
  /// From 1 to `most`, with each magnitude equally likely.
  std::int64_t up_to(std::int64_t most);
  Values normal(std::int64_t count, double mean, double deviation);
  /// Standard B's data: uniform on [-5, 5], or normal with a mean there and a deviation of 0.1
  /// to 2.
  Values standard_data(std::int64_t count);
  /// `rare` with the given chance, and otherwise `common`. 1 stands for any non-zero int8.
  Values flags(std::int64_t count, int common, int rare, double chance);

  /// Of about `elements` at most.
  Shape shape(int rank, std::int64_t elements);
  /// Of four axes of alternating kinds, for `spaced_array`.
  Shape shape_with_lines(std::int64_t elements);
  /// Row-major two times in three, and otherwise permuted, with gaps and off its alignment.
  Array array(DType dtype, const Dims& shape, bool aligned = false);
  /// With a small stride along the last axis, or a short last axis and gaps between its rows. What
  /// lies in the gaps is `gap`.
  Array spaced_array(DType dtype, const Dims& shape, double gap);

 private:
  std::mt19937_64 engine_{20260101};
};

/// The largest |actual - exact| / (1 + |exact|), in units of the dtype's tolerance in CANN's
/// standard B. So up to 1, every element passes. NaN and infinity must match.
double error_in_tolerances(const Array& actual, const Array& exact);
/// Prints such errors, for docs/reference/ascend.md.
void print_worst(const std::map<DType, double>& errors);
/// The largest |actual - exact| / |exact|.
double relative_error(const Array& actual, const Array& exact);

std::int64_t total(const Reports& reports, std::int64_t model::Report::* count);
/// The most that a core read, over the mean of all the platform's cores.
double imbalance(const model::Report& report, const Platform& platform);

}  // namespace axisfold::ascend::testing
