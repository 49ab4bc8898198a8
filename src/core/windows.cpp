#include "core/windows.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {

WindowProblem::WindowProblem(Moving moving, const View& input, std::int64_t window,
                             const WindowOptions& options)
    : statistic(moving),
      x(input),
      min_count(options.min_count.value_or(window)),
      correction(options.correction) {
  const auto refuse = [moving](const char* argument) {
    fail(std::string(kMovingNames.at(static_cast<std::size_t>(moving))) + " takes no " + argument);
  };
  check_real("x", x.dtype());
  check_input("x", x);
  axis = std::countr_zero(resolve_axes(options.axis, x.rank()));
  if (window < 1) fail("window is " + std::to_string(window) + ", but must be at least 1");
  if (moving == Moving::count && options.min_count) refuse("min_count");
  if (min_count < 1 || min_count > window) {
    fail("min_count is " + std::to_string(min_count) + ", but must be from 1 to the window of " +
         std::to_string(window));
  }
  if (moving != Moving::var && moving != Moving::std && correction != 0) refuse("correction");
  check_correction(correction);

  const std::int64_t reach = std::max<std::int64_t>(x.shape()[axis] - 1, 0);
  const std::int64_t ahead = options.center ? (window - 1) / 2 : 0;
  before = std::min(window - 1 - ahead, reach);
  after = std::min(ahead, reach);
}

DType WindowProblem::result_dtype() const {
  if (statistic == Moving::count) return DType::int64;
  return is_float(x.dtype()) ? x.dtype() : DType::float64;
}

void WindowProblem::check_output(const MutableView& output) const {
  if (output.dtype() != result_dtype()) {
    fail_dtype("out", output.dtype(),
               std::string(name_of(result_dtype())) + ", the result's dtype");
  }
  core::check_output("out", output, x.shape());
  check_apart("out", output, "x", x);
}

}  // namespace axisfold::core
