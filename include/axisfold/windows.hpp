#pragma once

// Statistics of a window that moves along one axis. NaN is skipped, and each output depends on its
// own window alone. The output has the input's shape and any strides, and shares no memory with
// it. Its dtype is the input's if that is a float, and otherwise float64; `move_count` gives int64.
// A bad argument throws `Error` and writes nothing.

#include <cstdint>
#include <optional>

#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

struct WindowOptions {
  /// The result is NaN where fewer values are left. From 1 to the window, which is the default.
  /// `move_count` takes none.
  std::optional<std::int64_t> min_count = std::nullopt;
  std::int64_t axis = -1;
  /// Output i covers the elements up to i or, if centred, up to i + (window - 1) / 2.
  bool center = false;
  /// For `move_var` and `move_std` only. The divisor is count - correction, and the result is NaN
  /// unless that is positive.
  double correction = 0;
};

AXISFOLD_API void move_sum(const View& input, std::int64_t window, const MutableView& output,
                           const WindowOptions& options = {});
AXISFOLD_API void move_mean(const View& input, std::int64_t window, const MutableView& output,
                            const WindowOptions& options = {});
AXISFOLD_API void move_var(const View& input, std::int64_t window, const MutableView& output,
                           const WindowOptions& options = {});
AXISFOLD_API void move_std(const View& input, std::int64_t window, const MutableView& output,
                           const WindowOptions& options = {});
/// -0 is below +0.
AXISFOLD_API void move_min(const View& input, std::int64_t window, const MutableView& output,
                           const WindowOptions& options = {});
AXISFOLD_API void move_max(const View& input, std::int64_t window, const MutableView& output,
                           const WindowOptions& options = {});
AXISFOLD_API void move_median(const View& input, std::int64_t window, const MutableView& output,
                              const WindowOptions& options = {});
/// How many elements of the window lie within the axis and are not NaN.
AXISFOLD_API void move_count(const View& input, std::int64_t window, const MutableView& output,
                             const WindowOptions& options = {});

}  // namespace axisfold
