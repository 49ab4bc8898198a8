#pragma once

// Which elements along the reduced axes each output covers.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "axisfold/bound.hpp"
#include "axisfold/extents.hpp"
#include "core/fuse.hpp"

namespace axisfold::core {

/// How a call on a large input may be cut into calls on its blocks.
enum class Cut : std::uint8_t {
  states,  ///< Anywhere. The states of the blocks are then merged.
  halo,    ///< Anywhere, if each block also sees its neighbours' edges.
  carry,   ///< Anywhere, if each block goes on from where the one before it ended.
  slices,  ///< Only along the kept axes.
  sums,    ///< Anywhere. The results of the blocks are then added.
};

/// How far an output reaches to either side of its own element.
struct Reach {
  std::int64_t before;
  std::int64_t after;
};

/// What a prefix or a decay knows at the end of one block of its axis, and needs for the next. It
/// starts empty, and only the back end knows what it holds.
using Carry = std::vector<double>;

inline constexpr int kMaxWindowAxes = 4;

class Sequence;

struct Extent {
  enum class Kind : std::uint8_t { axes, groups, window, prefix, decay };

  static Extent of_groups(std::int64_t count) { return {.kind = Kind::groups, .size = count}; }
  /// These three take the numbers alone. `sequence` stands for `on` and `by`, and may be null.
  /// The sizes of a window follow the `listed` axes, out of `rank`, or without those, rising ones.
  static Extent of(const Window& window, const Sequence* sequence = nullptr,
                   const Axes* listed = nullptr, int rank = 0);
  static Extent of(const Prefix& prefix, const Sequence* sequence = nullptr);
  static Extent of(const Decay& decay, const Sequence* sequence = nullptr);

  [[nodiscard]] bool is_plain() const { return kind == Kind::axes; }
  /// Whether it moves along the reduced axes, and has an output for each element.
  [[nodiscard]] bool moves() const { return kind >= Kind::window; }
  [[nodiscard]] bool decays() const { return kind == Kind::decay; }
  [[nodiscard]] bool has_sequence() const { return is_timed || is_keyed; }
  [[nodiscard]] bool has_several_axes() const { return sides[1] != 0; }
  /// Whether the edges of each output must be found one by one.
  [[nodiscard]] bool is_ragged() const {
    return !decays() && !is_swept && !has_several_axes() &&
           (has_sequence() || closed != Closed::right);
  }
  [[nodiscard]] bool has_left_end() const {
    return closed == Closed::left || closed == Closed::both;
  }
  [[nodiscard]] bool has_right_end() const {
    return closed == Closed::right || closed == Closed::both;
  }
  [[nodiscard]] Cut cut() const {
    if (!moves()) return Cut::states;
    return kind == Kind::window ? Cut::halo : Cut::carry;
  }
  /// As in a message: "a window".
  [[nodiscard]] std::string_view name() const;

  /// Throws unless its own numbers make sense, and it fits these axes.
  void check(AxisMask reduced) const;
  [[nodiscard]] Dims output_shape(const Dims& shape, AxisMask reduced, bool keepdims) const;
  /// Of an extent that moves along an axis of `length`, in its own direction. Neither side exceeds
  /// what the axis holds. A window that is open on the right may end at -1. `side` counts the
  /// axes of a window that has several.
  [[nodiscard]] Reach reach(std::int64_t length, int side = 0) const;

  Kind kind = Kind::axes;
  bool is_centered = false;
  bool is_reversed = false;
  Closed closed = Closed::right;
  bool adjusts = true;
  bool is_timed = false;       ///< It has `on`.
  bool is_keyed = false;       ///< It has `by`.
  bool has_groupless = false;  ///< Some element is in no group of `by`.
  /// A prefix or a decay is found in one sweep, from a running state for each group. That serves
  /// interleaved groups, and a `Carry`.
  bool is_swept = false;
  /// The number of groups, or the most elements of a window, or the most that are filled in a gap.
  std::int64_t size = 0;
  /// Of a window over several axes: its size along each, in their rising order. Then come zeros.
  std::array<std::int64_t, kMaxWindowAxes> sides = {};
  /// With `on`, the size of a window or the half-life of a decay. Otherwise a decay's alpha.
  Bound span = 0;
  /// An output is *short* with fewer terms that are not NaN. A float result is then NaN.
  std::int64_t min_count = 0;
  std::optional<Bound> fill = std::nullopt;  ///< What an integer result is then.
};

/// The place of the groups among the output's axes.
int group_axis(AxisMask reduced);

/// What a back end has learnt by reading the codes of groups. It can spare another call with the
/// same codes the reading.
struct Survey {
  std::int64_t largest_code = -1;
};

}  // namespace axisfold::core
