#pragma once

// What the accumulators show to the drivers of groups and windows, which know no statistic.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {

namespace groups {
struct Loops;
}
namespace windows {
struct Loops;
}

/// The planes in which an accumulator reads its terms. The first holds x, or a *gap* where there is
/// no term. A gap has all bits set, which is a NaN that staging keeps apart from the others.
enum class Form : std::uint8_t {
  narrow,    ///< x as a float32.
  wide,      ///< x as a double, as are all planes below.
  paired,    ///< x, and what a 64-bit integer has beyond that.
  weighted,  ///< x and its weight.
  general,   ///< x, what it has beyond that, and its weight.
  graded,    ///< x, its grade, and its index with all bits inverted, or else its own bits.
  timed,     ///< x, what it has beyond that, and the factor by which its step fades the rest.
  // The same, and then the partner as x is. A pair with a NaN is a gap.
  two_narrow,
  two_wide,
  two_general,
  two_timed,
};

constexpr bool has_partner(Form form) { return form >= Form::two_narrow; }
/// That of the planes before the partner's.
constexpr Form form_of_x(Form form) {
  constexpr std::array kForms{Form::narrow, Form::wide, Form::general, Form::timed};
  return has_partner(form) ? kForms.at(static_cast<int>(form) - static_cast<int>(Form::two_narrow))
                           : form;
}
constexpr int planes_of(Form form) {
  if (form == Form::narrow || form == Form::wide) return 1;
  if (form == Form::two_general || form == Form::two_timed) return 5;
  return form == Form::paired || form == Form::weighted || has_partner(form) ? 2 : 3;
}
constexpr DType element_dtype(Form form) {
  return form_of_x(form) == Form::narrow ? DType::float32 : DType::float64;
}

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The magnitudes that are *ordinary*, beside 0 and infinity.
struct OrdinaryRange {
  double least = 0;
  double greatest = kInfinity;
};

/// The one policy on overflow and underflow. Sums of ordinary terms up to this power leave room for
/// 2^63 of them, and lose no bit of a difference between two. A call that meets any other magnitude
/// is run again, by an accumulator that scales each term.
constexpr OrdinaryRange ordinary_range(int degree) {
  if (degree == 0) return {};
  if (degree == 1) return {0, 0x1p900};
  return degree == 2 ? OrdinaryRange{0x1p-300, 0x1p400} : OrdinaryRange{0x1p-150, 0x1p200};
}
inline constexpr OrdinaryRange kOrdinaryWeights{0x1p-64, 0x1p49};

/// The code of an accumulator (loops/accumulator.hpp), joined to the loops of each driver.
struct Accumulator {
  Form form;
  int sums;    ///< The doubles that it keeps for an output.
  int degree;  ///< For `ordinary_range`.
  const groups::Loops* groups;
  const windows::Loops* windows;
};

/// How the loops read the first plane.
struct Intake {
  /// An element is a term if its bits as a double, with the sign set, are below this. So 0 takes
  /// all.
  std::int64_t end_of_terms;
  bool skips_nan;
  /// An element's *grade* is its key (simd/order.hpp) with these bits flipped. As unsigned numbers,
  /// the greatest grade is the extreme that is wanted.
  std::uint64_t flip;
  /// Of a decay whose steps are equal: the factor of each, and what that lacks of 1.
  double factor;
  double alpha;
};

/// A number as the exact sum of its nearest double and a rest.
struct ExactNumber {
  double nearest = 0;
  double rest = 0;
};

/// What staging makes of each element.
struct TermRule {
  enum class Map : std::uint8_t {
    none,
    magnitude,
    square,
    inside,   ///< Only an element from `low` to `high` is a term.
    outside,  ///< Only any other is, such as a NaN.
    first,    ///< Its grade is its `end_grade`.
    last,
  };

  Map map = Map::none;
  bool skips_nan = false;
  bool has_indices = false;  ///< The zeros then have one grade, so that the first of them wins.
  std::uint64_t flip = 0;    ///< As in `Intake`.
  ExactNumber low = {};      ///< The call's tensors of bounds replace these two.
  ExactNumber high = {};
  double factor = 0;  ///< These two are as in `Intake`.
  double alpha = 0;
};

/// Greatest for the last element or for the first, and never 0.
constexpr int64_t end_grade(int64_t index, bool seeks_last) {
  return seeks_last ? index + 1 : ~index;
}

/// All that a driver needs to know of one operator, for one dtype and selection.
struct Accumulation {
  const Accumulator* usual;
  /// For magnitudes that are not ordinary. Null if `usual` takes them all.
  const Accumulator* scaling = nullptr;
  /// A smaller form of `usual` for groups, whose states have a count of 0. May be null.
  const Accumulator* uncounted = nullptr;
  /// All three close into states that this merges and finishes. Field 0 is the count. An integer
  /// result has two more finishers: `some` for an output that is not short, and `every` for one
  /// that its dtype holds.
  const Algebra* algebra;
  Statistic statistic;  ///< The finisher that gives the operator's result.
  Arguments arguments;
  TermRule rule;
  /// Its latest term decides a prefix, so one term of a stretch stands for all before it.
  bool forgets = false;
  /// For an extreme of integers that a double holds, and otherwise null. It replaces each of
  /// `count` elements, in their own dtype, by the extreme of itself and of those `middle` and
  /// `last` further on. It touches whole vectors.
  void (*dilate)(std::byte* elements, int64_t middle, int64_t last, int64_t count) = nullptr;
  std::uint64_t neutral = 0;  ///< The bits of an element that changes no such extreme.
};

/// A plane of exact numbers, or one number for all. A plane without `rest` has rests of 0.
struct ExactPlane {
  const std::byte* nearest = nullptr;
  const std::byte* rest = nullptr;
  ExactNumber constant = {};
};

/// The passes of staging (extents/vector/terms.cpp). Each takes exactly `count` dense elements, and
/// may write where it reads.
struct TermKernels {
  /// Turns 64-bit integers into exact numbers.
  void (*split)(std::byte* nearest, std::byte* rest, const std::byte* integers, int64_t count,
                bool is_signed);
  /// Of doubles or, with `are_integers`, of 64-bit integers.
  void (*grade)(std::byte* to, const std::byte* x, int64_t count, const TermRule& rule,
                bool are_integers);
  /// Writes 0 where `inside` tells whether x lies from `low` to `high`, and NaN elsewhere.
  void (*compare)(std::byte* to, ExactPlane x, ExactPlane low, ExactPlane high, bool inside,
                  int64_t count);
  /// Makes gaps of what the mask leaves out, unless it is null. With `keeps_nan`, no NaN of x can
  /// then pass for a gap.
  void (*blank)(std::byte* to, const std::byte* x, DType dtype, int64_t count,
                const std::byte* where, bool inverts_where, bool keeps_nan);
  /// Makes gaps of the doubles whose weight is 0. One whose weight is not ordinary is spoilt.
  bool (*weigh)(std::byte* x, const std::byte* weights, int64_t count, OrdinaryRange ordinary);
  /// A double is *spoilt* beside one of `values` that is not ordinary: it becomes infinite, so that
  /// no output which covers it is finite. Both of these return whether there was none.
  bool (*check)(std::byte* x, const std::byte* values, int64_t count, OrdinaryRange ordinary);
  /// Makes a gap where the partner is NaN.
  void (*pair)(std::byte* x, const std::byte* partner, DType dtype, int64_t count);
  /// Takes the magnitude or the square of doubles. A gap stays one.
  void (*map)(std::byte* x, int64_t count, bool squares);
  /// Turns the time that each step takes into its factor. -1 stays. With `keeps_loss`, a factor
  /// near 1 is written as what it lacks of 1, negated, which keeps all the digits of that.
  void (*fade)(std::byte* steps, int64_t count, double halflife, bool keeps_loss);
};

}  // namespace axisfold::cpu
