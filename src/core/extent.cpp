#include "core/extent.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>
#include <tuple>

#include "core/bounds.hpp"
#include "core/checks.hpp"
#include "core/sequence.hpp"

namespace axisfold::core {
namespace {

Extent along(Extent::Kind kind, std::int64_t min_count, const Sequence* sequence) {
  return {.kind = kind,
          .is_timed = sequence != nullptr && sequence->is_timed(),
          .is_keyed = sequence != nullptr && sequence->is_keyed(),
          .has_groupless = sequence != nullptr && sequence->has_groupless(),
          .is_swept = sequence != nullptr && sequence->is_interleaved(),
          .min_count = min_count};
}

void set_sides(Extent& extent, const Window& window, const Axes* listed, int rank) {
  const std::vector<std::int64_t>& sizes = window.sizes;
  if (nearest_double(window.size) != 0) fail("a window takes size or sizes, but not both");
  if (extent.has_sequence()) fail("a window with a size for each axis takes no on and no by");
  if (sizes.size() > kMaxWindowAxes) {
    fail("the window has " + std::to_string(sizes.size()) + " sizes, past the limit of " +
         std::to_string(kMaxWindowAxes));
  }
  const bool is_listed = listed != nullptr && listed->list().size() == std::ssize(sizes);
  const auto axis = [&](int i) { return is_listed ? (listed->list()[i] + rank) % rank : i; };
  extent.size = 1;
  for (int i = 0; i < std::ssize(sizes); ++i) {
    if (sizes[i] < 1) fail_number("window", sizes[i], "be at least 1");
    int side = 0;
    for (int other = 0; other < std::ssize(sizes); ++other) side += axis(other) < axis(i) ? 1 : 0;
    extent.sides.at(side) = sizes[i];
    if (__builtin_mul_overflow(extent.size, sizes[i], &extent.size)) extent.size = INT64_MAX;
  }
}

/// Throws unless `value` is finite and `holds`, which says whether it keeps the `rule`.
void check_number(std::string_view name, double value, bool holds, std::string_view rule) {
  if (!holds || !std::isfinite(value)) fail_number(name, value, rule);
}

}  // namespace

int group_axis(AxisMask reduced) { return reduced == 0 ? 0 : std::countr_zero(reduced); }

Extent Extent::of(const Window& window, const Sequence* sequence, const Axes* listed, int rank) {
  Extent extent = along(Kind::window, 0, sequence);
  extent.is_centered = window.center;
  extent.closed = window.closed;
  if (!window.sizes.empty()) {
    set_sides(extent, window, listed, rank);
  } else if (extent.is_timed) {
    const double span = nearest_double(window.size);
    check_number("the window's span", span, span > 0, "be finite and above 0");
    extent.span = window.size;
    extent.size = std::numeric_limits<std::int64_t>::max();
  } else if (std::holds_alternative<double>(window.size.value())) {
    fail("window is " + to_text(nearest_double(window.size)) +
             ", but without on, it must be an integer",
         Error::Kind::type);
  } else {
    extent.size = static_cast<std::int64_t>(
        std::min<Int128>(integer_toward(Toward::below, window.size), INT64_MAX));
  }
  extent.min_count = window.min_count.value_or(extent.is_timed ? 1 : extent.size);
  return extent;
}

Extent Extent::of(const Prefix& prefix, const Sequence* sequence) {
  Extent extent = along(Kind::prefix, prefix.min_count, sequence);
  extent.is_reversed = prefix.reverse;
  return extent;
}

Extent Extent::of(const Decay& decay, const Sequence* sequence) {
  Extent extent = along(Kind::decay, decay.min_count, sequence);
  extent.adjusts = decay.adjust;
  const auto& [alpha, span, halflife] = std::tie(decay.alpha, decay.span, decay.halflife);
  if (int{alpha.has_value()} + int{span.has_value()} + int{halflife.has_value()} != 1) {
    fail("a decay needs exactly one of alpha, span and halflife");
  }
  if (halflife) {
    check_number("halflife", *halflife, *halflife > 0, "be finite and above 0");
    extent.span = extent.is_timed ? *halflife : -std::expm1(-std::numbers::ln2 / *halflife);
  } else if (extent.is_timed) {
    fail("beside on, a decay needs halflife, in the units of on");
  } else if (span) {
    check_number("span", *span, *span >= 1, "be finite and at least 1");
    extent.span = 2 / (*span + 1);
  } else if (alpha) {
    check_number("alpha", *alpha, *alpha > 0 && *alpha <= 1, "be above 0 and at most 1");
    extent.span = *alpha;
  }
  return extent;
}

std::string_view Extent::name() const {
  constexpr std::array kNames{"whole axes", "groups", "a window", "a prefix", "a decay"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void Extent::check(AxisMask reduced) const {
  if (kind == Kind::groups && size < 0) fail_number("num_labels", size, "not be negative");
  if (!moves()) return;
  const int axes = std::popcount(reduced);
  if (const auto sizes = std::ranges::find(sides, 0) - sides.begin(); sizes > 1 && axes != sizes) {
    fail("the window has " + std::to_string(sizes) + " sizes, but this call has " +
         std::to_string(axes) + " axes: give it one axis for each size");
  }
  if (axes != 1 && !has_several_axes()) {
    fail(std::string(name()) + " moves along one axis, but this call has " + std::to_string(axes) +
         ": pass one integer as the axis");
  }
  if (kind == Kind::window && size < 1) fail_number("window", size, "be at least 1");
  if (min_count < 0) fail_number("min_count", min_count, "not be negative");
  if (kind == Kind::window && min_count > size) {
    fail_number("min_count", min_count, "not exceed the window of " + std::to_string(size));
  }
}

Dims Extent::output_shape(const Dims& shape, AxisMask reduced, bool keepdims) const {
  if (moves()) return shape;
  if (is_plain()) return core::output_shape(shape, reduced, keepdims);
  Dims result;
  if (reduced == 0) result.push_back(size);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_reduced(reduced, axis)) {
      result.push_back(shape[axis]);
    } else if (axis == group_axis(reduced)) {
      result.push_back(size);
    } else if (keepdims) {
      result.push_back(1);
    }
  }
  return result;
}

Reach Extent::reach(std::int64_t length, int side) const {
  const std::int64_t most = std::max<std::int64_t>(length - 1, 0);
  if (kind != Kind::window) return {most, 0};
  const std::int64_t own = has_several_axes() ? sides.at(side) : size;
  const std::int64_t ahead = is_centered ? (own - 1) / 2 : 0;
  return {std::min(own - ahead - (has_left_end() ? 0 : 1), most),
          std::min(ahead - (has_right_end() ? 0 : 1), most)};
}

}  // namespace axisfold::core
