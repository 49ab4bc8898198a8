#pragma once

// Which elements take part in a reduction. A selection turns each vector of x, and of any mask or
// weights beside it, into a *pick*. A fold passes what it adds through the pick, and so serves
// every selection without knowing which one it has:
//
//   pick.or_zero(v), pick.or_else(v, other)   v in the selected lanes
//   pick.add(sum, v)                          sum + v in the selected lanes
//   pick.mul_add(a, b, sum)                   the same for a * b, where a is 0 in the other lanes
//   pick.ones()                               1 in the selected lanes, to be counted
//   pick.weight                               with weights only: 0 in the other lanes

#include <array>
#include <type_traits>

#include "cpu/simd/load.hpp"
#include "cpu/simd/pack.hpp"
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
  template <class V>
  static HWY_INLINE V add(V sum, V v) {
    return sum + v;
  }
};

template <class D>
struct PickSome {
  using V = hn::Vec<D>;

  [[nodiscard]] HWY_INLINE V or_zero(V v) const { return hn::IfThenElseZero(selected, v); }
  [[nodiscard]] HWY_INLINE V or_else(V v, V other) const {
    return hn::IfThenElse(selected, v, other);
  }
  [[nodiscard]] HWY_INLINE V add(V sum, V v) const {
    return kHasMaskRegisters ? or_else(sum + v, sum) : sum + or_zero(v);
  }
  [[nodiscard]] HWY_INLINE V mul_add(V a, V b, V sum) const {
    return kHasMaskRegisters ? or_else(hn::MulAdd(a, b, sum), sum) : hn::MulAdd(a, or_zero(b), sum);
  }
  [[nodiscard]] HWY_INLINE V ones() const { return or_zero(hn::Set(D(), 1)); }

  hn::Mask<D> selected;
  V weight;
};

/// What is known of a selection when its loops are compiled. `Input` is the type in memory of the
/// mask or the weights that it reads, if any.
template <bool kLeavesOut, class InputType = void>
struct SelectionTraits {
  using Input = InputType;
  static constexpr bool kSkips = kLeavesOut;  ///< Outputs may differ in their number of terms.
  static constexpr bool kWeights = std::is_floating_point_v<Input>;
  static constexpr int kInputs = std::is_void_v<Input> ? 0 : 1;
};

struct SelectAll : SelectionTraits<false> {
  HWY_INLINE explicit SelectAll(const Arguments& /*arguments*/) {}

  template <class Source, class D>
  static HWY_INLINE PickAll pick(D /*d*/, hn::Vec<D> /*x*/, const std::byte* const* /*inputs*/) {
    return {};
  }
};

struct SelectNumbers : SelectionTraits<true> {
  HWY_INLINE explicit SelectNumbers(const Arguments& /*arguments*/) {}

  template <class Source, class D>
  static HWY_INLINE PickSome<D> pick(D d, hn::Vec<D> x, const std::byte* const* /*inputs*/) {
    return {is_number(x), hn::Zero(d)};
  }
};

/// By a mask, or by weights that are not 0. Whether NaN is left out too is read at run time, which
/// costs a branch and halves the number of loops to compile. A mask beside weights is a
/// screen on them (kernels/screens.cpp).
template <class Input>
struct SelectBy : SelectionTraits<true, Input> {
  HWY_INLINE explicit SelectBy(const Arguments& arguments)
      : skips_nan(arguments.skips_nan), inverts(arguments.inverts_where) {}

  template <class Source, class D>
  HWY_INLINE PickSome<D> pick(D d, hn::Vec<D> x, const std::byte* const* inputs) const {
    auto weight = hn::Zero(d);
    hn::Mask<D> selected;
    if constexpr (std::is_same_v<Input, Flag>) {
      selected = load_mask(d, inputs[0], inverts);
    } else {
      weight = load_as<Input>(d, inputs[0]);
      selected = weight > hn::Zero(d);
    }
    if constexpr (std::is_floating_point_v<hn::TFromD<D>> && !std::is_integral_v<Source>) {
      if (HWY_UNLIKELY(skips_nan)) {
        selected = hn::And(selected, is_number(x));
        weight = hn::IfThenElseZero(selected, weight);
      }
    }
    return {selected, weight};
  }

  bool skips_nan;
  bool inverts;
};

using SelectMasked = SelectBy<Flag>;

/// The inputs of a fold or a kernel, as their types in memory: x, `kOthers` more tensors of values,
/// and then that of the selection.
template <class X, class Select = SelectAll, class Y = void,
          int kOthers = std::is_void_v<Y> ? 0 : 1>
struct Reads {
  using Source = X;
  using Second = Y;
  using Selection = Select;
  static constexpr bool kSkips = Selection::kSkips;
  static constexpr int kValues = 1 + kOthers;
  static constexpr int kInputs = kValues + Selection::kInputs;

  /// For a fold that passes over NaN by itself, and so can share its loops between two selections.
  using KeepingNan =
      std::conditional_t<std::is_same_v<Select, SelectNumbers>, Reads<X, SelectAll, Y>, Reads>;

  /// A third tensor of values has the role that follows `second`.
  static constexpr std::array<KernelInput, kMaxInputs> inputs(Role second) {
    std::array<KernelInput, kMaxInputs> list{{{Role::x, source_dtype<X>()}}};
    if constexpr (kOthers > 0) {
      for (int i = 0; i < kOthers; ++i) {
        list[1 + i] = {static_cast<Role>(static_cast<int>(second) + i), source_dtype<Y>()};
      }
    }
    if constexpr (Selection::kInputs > 0) {
      list[kValues] = {Selection::kWeights ? Role::weights : Role::where,
                       source_dtype<typename Selection::Input>()};
    }
    return list;
  }
  static constexpr auto kBytes = [] {
    Pack<int64_t, kInputs> bytes{};
    for (int i = 0; i < kInputs; ++i) bytes[i] = size_of(inputs(Role::mean)[i].source);
    return bytes;
  }();
};

AXISFOLD_TARGET_END
