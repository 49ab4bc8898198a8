#pragma once

// A call of a moving statistic, checked, with no device in it.

#include <array>
#include <cstdint>
#include <string_view>

#include "axisfold/windows.hpp"

namespace axisfold::core {

enum class Moving : std::uint8_t { sum, mean, var, std, min, max, count };

inline constexpr std::array<std::string_view, 7> kMovingNames{
    "move_sum", "move_mean", "move_var", "move_std", "move_min", "move_max", "move_count"};

struct WindowProblem {
  /// Checks everything but the output.
  WindowProblem(Moving moving, const View& input, std::int64_t window,
                const WindowOptions& options);

  [[nodiscard]] DType result_dtype() const;
  void check_output(const MutableView& output) const;

  Moving statistic;
  const View& x;
  int axis = 0;
  /// Output i covers the elements from i - before to i + after. Neither exceeds what the axis
  /// holds.
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t min_count;
  double correction;
};

}  // namespace axisfold::core
