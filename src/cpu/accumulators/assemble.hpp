#pragma once

// Joins an accumulator (loops/accumulator.hpp) to the loops of every driver. Each file beside this
// one holds a family, and the functions that choose among its accumulators for the table's rows.

#include "cpu/groups/vector/elements.hpp"
#include "cpu/groups/vector/rows.hpp"
#include "cpu/kernels/terms.hpp"
#include "cpu/windows/vector/ragged.hpp"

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
  windows::Loops loops{FinishesQuickly<A>,   A::kIsOrdered,
                       moving::slide<A>,     nullptr,
                       moving::summarize<A>, moving::merge<typename A::Algebra>};
  if constexpr (!A::kIsOrdered) loops.slide_ragged = moving::slide_ragged<A>;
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

/// The form that holds x exactly. Short integers are not narrow, since they have float64's bounds.
template <template <Form> class A>
const Accumulator& for_dtype(DType x) {
  if (core::is_narrow_float(x)) return kForAll<A<Form::narrow>>;
  return core::is_long_integer(x) ? kForAll<A<Form::paired>> : kForAll<A<Form::wide>>;
}

/// What a short integer result becomes.
inline std::uint64_t fill_bits(const Signature& signature) {
  if (core::is_float(signature.result)) return 0;
  return element_bits(signature.extent.fill.value_or(0), DType::int64);
}

/// 1 or 0 in the lanes' bits.
HWY_INLINE Real as_truth(hn::Mask<Doubles> holds) {
  return hn::IfThenElseZero(holds, with_bits(Doubles(), 1));
}

/// The bits of the int64 nearest to a double below 2^51. The sum has it at the end of its mantissa.
HWY_INLINE Real as_integer(Real value) {
  return as_doubles(as_words(value + real(0x1.8p52)) - as_words(real(0x1.8p52)));
}

Accumulation decayed_total(const Signature& signature);
Accumulation decayed_moments(const Signature& signature);
/// The infinity norm.
Accumulation greatest_magnitude(const Signature& signature);

}  // namespace accumulators
AXISFOLD_TARGET_END
