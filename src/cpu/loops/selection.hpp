#pragma once

// Which elements take part in a reduction. A selection turns each vector of x, and of any mask or
// weights beside it, into a *pick*. A fold passes what it adds through the pick, and so serves
// every selection without knowing which one it has:
//
//   pick.or_zero(v), pick.or_else(v, other)   v in the selected lanes
//   pick.ones()                               1 in the selected lanes, to be counted
//   pick.weight                               with weights only: 0 in the other lanes

#include <array>
#include <type_traits>

#include "cpu/simd/load.hpp"
#include "cpu/simd/twofold.hpp"

AXISFOLD_TARGET_BEGIN

struct PickAll {
  template <class V>
  static HWY_INLINE V or_zero(V v) {
    return v;
  }
  template <class V>
  static HWY_INLINE V or_else(V v, V /*other*/) {
    return v;
  }
};

template <class D>
struct PickSome {
  using V = hn::Vec<D>;

  [[nodiscard]] HWY_INLINE V or_zero(V v) const { return hn::IfThenElseZero(selected, v); }
  [[nodiscard]] HWY_INLINE V or_else(V v, V other) const {
    return hn::IfThenElse(selected, v, other);
  }
  [[nodiscard]] HWY_INLINE V ones() const { return or_zero(hn::Set(D(), 1)); }

  hn::Mask<D> selected;
  V weight;
};

/// What is known of a selection when its loops are compiled.
template <bool kLeavesOut, bool kHasMask = false, bool kHasWeights = false>
struct SelectionTraits {
  static constexpr bool kSkips = kLeavesOut;  ///< Outputs may differ in their number of terms.
  static constexpr bool kMask = kHasMask;
  static constexpr bool kWeights = kHasWeights;
  static constexpr int kInputs = int{kMask} + int{kWeights};  ///< The mask comes first.
};

struct SelectAll : SelectionTraits<false> {
  explicit SelectAll(const Arguments& /*arguments*/) {}

  template <class Source, class D>
  static HWY_INLINE PickAll pick(D /*d*/, hn::Vec<D> /*x*/, const std::byte* const* /*inputs*/) {
    return {};
  }
};

struct SelectNumbers : SelectionTraits<true> {
  explicit SelectNumbers(const Arguments& /*arguments*/) {}

  template <class Source, class D>
  static HWY_INLINE PickSome<D> pick(D d, hn::Vec<D> x, const std::byte* const* /*inputs*/) {
    return {is_number(x), hn::Zero(d)};
  }
};

/// By a mask, by weights that are not 0, or by both. Whether NaN is left out too is read at run
/// time, which costs two operations and halves the number of loops to compile.
template <bool kHasMask, bool kHasWeights>
struct SelectByInputs : SelectionTraits<true, kHasMask, kHasWeights> {
  explicit SelectByInputs(const Arguments& arguments) : keeps_nan(!arguments.skips_nan) {}

  template <class Source, class D>
  HWY_INLINE PickSome<D> pick(D d, hn::Vec<D> x, const std::byte* const* inputs) const {
    auto selected = hn::FirstN(d, kLanes<D>);
    if constexpr (kHasMask) selected = load_mask(d, inputs[0]);
    if constexpr (std::is_floating_point_v<hn::TFromD<D>> && !std::is_integral_v<Source>) {
      selected = hn::And(selected, hn::Or(is_number(x), hn::FirstN(d, keeps_nan ? kLanes<D> : 0)));
    }
    if constexpr (kHasWeights) {
      const auto weight = load_as<double>(d, inputs[kHasMask ? 1 : 0]);
      selected = hn::AndNot(weight == hn::Zero(d), selected);
      return {selected, hn::IfThenElseZero(selected, weight)};
    }
    return {selected, hn::Zero(d)};
  }

  bool keeps_nan;
};

using SelectMasked = SelectByInputs<true, false>;

/// The inputs of a fold or a kernel, as their types in memory: x, optionally a second tensor of
/// values, and then those of the selection.
template <class X, class Select = SelectAll, class Y = void>
struct Reads {
  using Source = X;
  using Second = Y;
  using Selection = Select;
  static constexpr bool kSkips = Selection::kSkips;
  static constexpr int kValues = std::is_void_v<Y> ? 1 : 2;
  static constexpr int kInputs = kValues + Selection::kInputs;

  /// For a fold that passes over NaN by itself, and so can share its loops between two selections.
  using KeepingNan =
      std::conditional_t<std::is_same_v<Select, SelectNumbers>, Reads<X, SelectAll, Y>, Reads>;

  static constexpr std::array<KernelInput, kMaxInputs> inputs(Role second) {
    std::array<KernelInput, kMaxInputs> list{{{Role::x, source_dtype<X>()}}};
    int count = 1;
    if constexpr (kValues == 2) list[count++] = {second, source_dtype<Y>()};
    if (Selection::kMask) list[count++] = {Role::where, DType::boolean};
    if (Selection::kWeights) list[count++] = {Role::weights, DType::float64};
    return list;
  }
  static constexpr std::array<int64_t, kMaxInputs> kBytes = [] {
    std::array<int64_t, kMaxInputs> bytes{};
    for (int i = 0; i < kInputs; ++i) bytes[i] = size_of(inputs(Role::mean)[i].source);
    return bytes;
  }();
};

AXISFOLD_TARGET_END
