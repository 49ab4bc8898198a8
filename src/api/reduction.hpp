#pragma once

// Every reduction as one value, for the public functions and for the faces that dispatch by name.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "axisfold/reductions.hpp"
#include "cpu/job.hpp"

namespace axisfold::api {

using namespace core;

enum class Reduction : std::uint8_t {
  all,
  any,
  all_finite,
  all_between,
  sum,
  mean,
  nanmean,
  norm,
  var,
  std,
  nanvar,
  nanstd,
  var_mean,
  std_mean,
};

inline constexpr std::array<std::string_view, 14> kReductionNames{
    "all",  "any", "all_finite", "all_between", "sum",    "mean",     "nanmean",
    "norm", "var", "std",        "nanvar",      "nanstd", "var_mean", "std_mean"};

Reduction reduction_named(std::string_view name);

constexpr bool is_logical(Reduction reduction) { return reduction <= Reduction::all_between; }
constexpr bool has_two_results(Reduction reduction) { return reduction >= Reduction::var_mean; }

/// The result's dtype where the caller names none. It follows NumPy.
DType default_result(Reduction reduction, DType input);

struct Request {
  Reduction reduction;
  const View& input;
  core::AxisMask reduced;
  bool keepdims = false;
  double correction = 0;
  const View* mean = nullptr;
  Bound low = 0;
  Bound high = 0;
};

/// Checks a request and turns it into the engine's job, which has no outputs yet. The job points
/// into this object.
class CheckedJob {
 public:
  CheckedJob(const Request& request, DType result);
  CheckedJob(const CheckedJob&) = delete;
  CheckedJob& operator=(const CheckedJob&) = delete;

  /// Runs with outputs that the caller has checked. They have no reduced axes, or all of them.
  void run(const MutableView* first, const MutableView* second, std::int64_t state_pitch = 0);

  [[nodiscard]] const cpu::Job& job() const { return job_; }

 private:
  void choose_operator(const Request& request, DType result);
  void take_mean(const View& mean, DType result);
  void split_complex();

  cpu::Job job_;
  std::optional<View> derived_;  ///< The mean with broadcast strides, or complex input as pairs.
};

/// Checks everything, then runs. `second` is the mean of var_mean and std_mean.
void reduce(const Request& request, const MutableView& first, const MutableView* second = nullptr);

}  // namespace axisfold::api
