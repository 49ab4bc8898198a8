#include "api/reduction.hpp"

#include <algorithm>
#include <string>

#include "api/bit_range.hpp"
#include "core/checks.hpp"

namespace axisfold::api {
namespace {

DType part_of(DType complex) {
  return complex == DType::complex64 ? DType::float32 : DType::float64;
}

void check_result(Reduction reduction, DType input, DType result) {
  if (is_logical(reduction)) {
    if (size_of(result) != 1) fail_dtype("out", result, "bool, int8 or uint8");
  } else if (reduction != Reduction::sum || is_float(input) || !is_integer(result)) {
    check_float("the result", result);
  }
}

/// A mean is used as given, and is held in doubles.
void check_fits_a_double(const View& mean) {
  if (mean.dtype() != DType::int64 && mean.dtype() != DType::uint64) return;
  constexpr std::int64_t kLimit = std::int64_t{1} << 53;
  bool fits = false;
  all_between(mean, -kLimit, kLimit, fits);
  if (fits) return;
  fail("mean holds an integer beyond 2^53, which float64 would round: subtract it from x first");
}

/// A 16-bit spread or norm of 16-bit floats. A mean has a tighter bound, and an unusual correction
/// could take the divisor out of float32's range.
bool allows_float32_sums(const Request& request, DType result) {
  return request.input.dtype() == result && size_of(result) == 2 &&
         !has_two_results(request.reduction) && request.correction >= 0 && request.correction <= 1;
}

}  // namespace

Reduction reduction_named(std::string_view name) {
  const auto* found = std::find(kReductionNames.begin(), kReductionNames.end(), name);
  if (found != kReductionNames.end()) {
    return static_cast<Reduction>(found - kReductionNames.begin());
  }
  std::string message = "op is '" + std::string(name) + "', but must be one of:";
  for (const std::string_view known : kReductionNames) (message += " ") += known;
  fail(message);
}

DType default_result(Reduction reduction, DType input) {
  if (is_logical(reduction)) return DType::boolean;
  if (is_float(input)) return input;
  if (is_complex(input)) return part_of(input);
  if (reduction != Reduction::sum) return DType::float64;
  return input == DType::boolean || is_signed_integer(input) ? DType::int64 : DType::uint64;
}

CheckedJob::CheckedJob(const Request& request, DType result) {
  job_.input = &request.input;
  job_.reduced = request.reduced;
  check_input("x", request.input);
  if (request.reduction != Reduction::norm) check_real("x", request.input.dtype());
  check_result(request.reduction, request.input.dtype(), result);
  check_correction(request.correction);
  if (is_complex(request.input.dtype())) split_complex();
  choose_operator(request, result);
  if (request.mean == nullptr) return;
  if (request.reduction != Reduction::var && request.reduction != Reduction::std) {
    fail("only var and std take a mean");
  }
  take_mean(*request.mean, result);
}

void CheckedJob::choose_operator(const Request& request, DType result) {
  const cpu::Target& target = cpu::active_target();
  const DType dtype = job_.input->dtype();
  const auto choose = [&](auto* variants, const cpu::Arguments& arguments) {
    job_.op = &variants(dtype);
    job_.arguments = arguments;
  };
  const double correction = request.correction;
  const bool rough = allows_float32_sums(request, result);
  switch (request.reduction) {
    case Reduction::all:
      return choose(target.bits_within, {.range = non_zero_range(dtype)});
    case Reduction::any:
      return choose(target.bits_within, {.negate = true, .range = zero_range(dtype)});
    case Reduction::all_finite:
      return choose(target.bits_within, {.range = finite_range(dtype)});
    case Reduction::all_between:
      return choose(is_float(dtype) ? target.floats_within : target.bits_within,
                    {.range = between_range(dtype, request.low, request.high)});
    case Reduction::sum:
      return choose(is_float(result) ? target.total : target.wrapping_sum, {});
    case Reduction::mean:
      return choose(target.total, {.divide = true});
    case Reduction::nanmean:
      return choose(target.nan_total, {.divide = true});
    case Reduction::norm:
      return choose(rough ? target.rough_squares : target.squares, {.root = true});
    case Reduction::var:
    case Reduction::var_mean:
      return choose(rough ? target.rough_moments : target.moments,
                    {.correction = correction, .divide = true});
    case Reduction::std:
    case Reduction::std_mean:
      return choose(rough ? target.rough_moments : target.moments,
                    {.correction = correction, .divide = true, .root = true});
    case Reduction::nanvar:
      return choose(target.nan_moments,
                    {.correction = correction, .divide = true, .skip_nan = true});
    case Reduction::nanstd:
      return choose(target.nan_moments,
                    {.correction = correction, .divide = true, .root = true, .skip_nan = true});
  }
}

void CheckedJob::take_mean(const View& mean, DType result) {
  const View& input = *job_.input;
  check_input("mean", mean);
  check_real("mean", mean.dtype());
  Dims strides = mean.byte_strides();
  bool fits = mean.rank() == input.rank();
  bool one_for_each_output = true;
  for (int i = 0; fits && i < input.rank(); ++i) {
    fits = mean.shape()[i] == 1 || mean.shape()[i] == input.shape()[i];
    if (mean.shape()[i] == 1) strides[i] = 0;
    if (core::is_reduced(job_.reduced, i) && strides[i] != 0) one_for_each_output = false;
  }
  if (!fits) {
    fail("mean has shape " + to_text(mean.shape()) + ", but must have " +
         to_text(core::output_shape(input.shape(), job_.reduced, true)) + " or " +
         to_text(input.shape()));
  }
  derived_.emplace(
      View::from_bytes(mean.data(), mean.dtype(), input.shape(), strides, mean.byte_order()));
  check_fits_a_double(mean);
  // Two inputs are read in one float type, which must hold the mean too. A float64 result has the
  // range for distances whose squares need scaling.
  const bool widen = is_narrow_float(input.dtype()) && !is_narrow_float(mean.dtype()) &&
                     (!one_for_each_output || result == DType::float64);
  const DType read_as = widen ? DType::float64 : input.dtype();
  const cpu::Target& target = cpu::active_target();
  if (one_for_each_output) {
    job_.parameter = &*derived_;
    job_.op = &target.squares_about_parameter(read_as);
  } else {
    job_.second_input = &*derived_;
    job_.op = &target.squares_about_input(read_as);
  }
}

// The norm of complex numbers is the norm of their parts, along one more reduced axis.
void CheckedJob::split_complex() {
  const View& input = *job_.input;
  const DType part = part_of(input.dtype());
  Dims shape = input.shape();
  Dims strides = input.byte_strides();
  if (input.rank() == kMaxRank) fail("x has rank 64, but complex input is limited to rank 63");
  job_.reduced |= core::AxisMask{1} << shape.size();
  shape.push_back(2);
  strides.push_back(size_of(part));
  job_.input =
      &derived_.emplace(View::from_bytes(input.data(), part, shape, strides, input.byte_order()));
}

void CheckedJob::run(const MutableView* first, const MutableView* second,
                     std::int64_t state_pitch) {
  job_.outputs = {first, second};
  job_.state_pitch = state_pitch;
  cpu::run(job_, cpu::make_plan(job_));
}

void reduce(const Request& request, const MutableView& first, const MutableView* second) {
  CheckedJob job(request, first.dtype());
  const Dims shape = core::output_shape(request.input.shape(), request.reduced, request.keepdims);
  check_output("out", first, shape);
  check_apart("out", first, "x", request.input);
  if (request.mean != nullptr) check_apart("out", first, "mean", *request.mean);
  if (second != nullptr) {
    check_float("the mean's output", second->dtype());
    check_output("the mean's output", *second, shape);
    check_apart("the mean's output", *second, "x", request.input);
    check_apart("the mean's output", *second, "out", first);
  }
  job.run(&first, second);
}

}  // namespace axisfold::api
