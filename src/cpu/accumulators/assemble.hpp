#pragma once

// Joins an accumulator (loops/accumulator.hpp) to the loops of every driver. Each file beside this
// one holds a family, and the functions that choose among its accumulators for the table's rows.

#include "core/bounds.hpp"
#include "cpu/groups/vector/elements.hpp"
#include "cpu/groups/vector/rows.hpp"
#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/terms.hpp"
#include "cpu/windows/vector/ragged.hpp"
#include "cpu/windows/vector/sweep.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

template <class A>
inline constexpr cpu::groups::Loops kGroupLoops{A::kSpills,
                                                groups::scattered_elements<A>,
                                                groups::runs_of_elements<A>,
                                                groups::scattered_rows<A>,
                                                groups::runs_of_rows<A>,
                                                groups::close_cells<A>};

template <class A>
inline constexpr windows::Loops kWindowLoops = [] {
  windows::Loops loops{.finishes_quickly = FinishesQuickly<A>,
                       .is_ordered = A::kIsOrdered,
                       .scores = A::kScores,
                       .spills = A::kSpills,
                       .pivots = A::kPivots,
                       .slide = moving::slide<A>,
                       .summarize = moving::summarize<A>,
                       .merge = moving::merge<typename A::Algebra>,
                       .sweep = moving::sweep<A>,
                       .clear = moving::clear<A>,
                       .close = moving::close<A>,
                       .open = moving::open<A>,
                       .finish = moving::finish<A>};
  if constexpr (!A::kIsOrdered) {
    loops.slide_ragged = moving::slide_ragged<A>;
    loops.join = moving::join<A>;
  }
  return loops;
}();

/// An accumulator that only one driver is given saves the build the other's loops.
template <class A>
inline constexpr Accumulator kForGroups{A::kForm, A::kSums, A::kDegree, &kGroupLoops<A>, nullptr};
template <class A>
inline constexpr Accumulator kForWindows{A::kForm, A::kSums, A::kDegree, nullptr, &kWindowLoops<A>};
template <class A>
inline constexpr Accumulator kForAll{A::kForm, A::kSums, A::kDegree, &kGroupLoops<A>,
                                     &kWindowLoops<A>};

/// With the row's own statistic and treatment of NaN.
template <class StateAlgebra>
Accumulation accumulation(const Signature& signature, const Accumulator& usual,
                          const Accumulator* scaling = nullptr) {
  return {.usual = &usual,
          .scaling = scaling,
          .algebra = &kAlgebra<StateAlgebra>,
          .statistic = signature.row().results[0],
          .arguments = Arguments::of(signature),
          .rule = {.skips_nan = signature.row().skips_nan}};
}

/// Whether a double's spare bits are enough. Short integers are not narrow, since they have
/// float64's bounds.
inline bool is_narrow(const Signature& signature) {
  return core::is_narrow_float(signature.x()) && windows::suits_plain_doubles(signature.extent);
}

/// The form that holds x exactly.
template <template <Form> class A>
const Accumulator& for_dtype(const Signature& signature) {
  if (is_narrow(signature)) return kForAll<A<Form::narrow>>;
  return core::is_long_integer(signature.x()) ? kForAll<A<Form::paired>> : kForAll<A<Form::wide>>;
}

/// Makes `A::score` the quick finish. The paired form then takes doubles too.
template <class A, int kHighestPower>
struct Scoring : A {
  static constexpr bool kScores = true;
  static constexpr int kDegree = A::kForm == Form::narrow ? 0 : kHighestPower;

  static HWY_INLINE Real finish(const Pack<Real, A::kSums>& sums, Twofold<Real> own,
                                const Arguments& arguments) {
    return A::score(sums, own, arguments);
  }
};

HWY_INLINE Real hypotenuse(Real a, Real b) {
  const Real scale = scale_for(hn::Max(a, b));
  return hn::Sqrt(hn::MulAdd(a * scale, a * scale, b * scale * (b * scale))) * unit_of(scale);
}

/// An element less a mean that is `origin + offset`. An infinite mean has no offset.
HWY_INLINE Real less_mean(Twofold<Real> own, Real origin, Real offset) {
  return ((own.high - origin) + own.low) - unless_nan(offset, real(0));
}

/// A gap in units of sqrt(variance + eps), or 0 if that is 0.
HWY_INLINE Real in_deviations(Real gap, Real deviation, Real root_of_eps) {
  const Real root = hn::GetLane(root_of_eps) > 0 ? hypotenuse(deviation, root_of_eps) : deviation;
  return hn::IfThenElse(root == real(0), gap * real(0), gap / root);
}

/// What a short integer result becomes.
inline std::uint64_t fill_bits(const Signature& signature) {
  if (core::is_float(signature.result)) return 0;
  return element_bits(signature.extent.fill.value_or(0), DType::int64);
}

/// What the finishers of an integer sum or product must know.
struct IntegerLimits {
  static IntegerLimits of(const Signature& signature) {
    const auto [least, greatest] = core::range_of(signature.result);
    return {static_cast<double>(least), static_cast<double>(greatest + 1), fill_bits(signature)};
  }

  double least;
  double end;  ///< One past the greatest, and so a power of two.
  std::uint64_t fill;
};

/// 1 or 0 in the lanes' bits.
HWY_INLINE Real as_truth(hn::Mask<Doubles> holds) {
  return hn::IfThenElseZero(holds, with_bits(Doubles(), 1));
}

/// The bits of the int64 nearest to a double below 2^51. The sum has it at the end of its mantissa.
HWY_INLINE Real as_integer(Real value) {
  return as_doubles(as_words(value + real(0x1.8p52)) - as_words(real(0x1.8p52)));
}

/// The result, `some` or `every` of a whole number that two doubles hold. `arguments` has its
/// `IntegerLimits`.
template <Statistic kStatistic>
HWY_INLINE Real finish_integer(Twofold<Real> value, Real count, const Arguments& arguments) {
  const auto limits = arguments.own_as<IntegerLimits>();
  const auto is_short = count < real(arguments.min_count);
  if constexpr (kStatistic == Statistic::some) return as_truth(hn::Not(is_short));
  if constexpr (kStatistic == Statistic::every) {
    const auto fits = hn::And((value.high - real(limits.least)) + value.low >= real(0),
                              (value.high - real(limits.end)) + value.low < real(0));
    return as_truth(hn::Or(fits, is_short));
  }
  const Real upper = (value.high * real(0x1p-32) + real(0x1.8p52)) - real(0x1.8p52);
  const Real lower = hn::NegMulAdd(upper, real(0x1p32), value.high) + value.low;
  const auto bits = hn::ShiftLeft<32>(as_words(as_integer(upper))) + as_words(as_integer(lower));
  return hn::IfThenElse(is_short, with_bits(Doubles(), limits.fill), as_doubles(bits));
}

Accumulation decayed_pairs(const Signature& signature);
Accumulation decayed_scores(const Signature& signature);
Accumulation decayed_total(const Signature& signature);
Accumulation decayed_moments(const Signature& signature);
/// The infinity norm.
Accumulation greatest_magnitude(const Signature& signature);

}  // namespace accumulators
AXISFOLD_TARGET_END
