// The screens (cpu/kernel.hpp): a mask beside weights, and the other part of a complex number.

#include <cstdint>

#include "cpu/simd/load.hpp"
#include "cpu/simd/twofold.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// Staged tiles have room for a last whole vector.
template <class T, class Input, class Change>
HWY_INLINE void change_each(std::byte* values, const std::byte* input, int64_t count,
                            const Change& change) {
  const Full<T> d;
  for (int64_t i = 0; i < count; i += kLanes<Full<T>>) {
    std::byte* at = values + i * sizeof(T);
    store_bytes(change(d, load_bytes(d, at), input + i * sizeof(Input)), d, at);
  }
}

template <class T, bool kInverts>
void zero_unless_selected(std::byte* weights, const std::byte* mask, int64_t count) {
  change_each<T, Flag>(weights, mask, count,
                       [](auto d, auto weight, const std::byte* flags) HWY_ATTR {
                         return hn::IfThenElseZero(load_mask(d, flags, kInverts), weight);
                       });
}

/// A complex number is NaN if either part is.
template <class T>
void share_nan(std::byte* parts, const std::byte* others, int64_t count) {
  change_each<T, T>(parts, others, count, [](auto d, auto part, const std::byte* at) HWY_ATTR {
    const auto other = load_bytes(d, at);
    return hn::IfThenElse(is_number(other), part, other);
  });
}

/// Within 1.5 ulp, and 0 only if both parts are. It is NaN if either part is, except that with
/// `kInfinityWins` an infinite part makes it infinite, as in C's `cabs`.
template <class T, bool kInfinityWins>
void take_modulus(std::byte* parts, const std::byte* others, int64_t count) {
  // Scaled by this or by its inverse, the square of the larger part is a normal number.
  constexpr T kUp = sizeof(T) == 8 ? static_cast<T>(0x1p600) : T{0x1p90};
  constexpr T kLarge = sizeof(T) == 8 ? static_cast<T>(0x1p400) : T{0x1p40};
  change_each<T, T>(parts, others, count, [](auto d, auto part, const std::byte* at) HWY_ATTR {
    const auto other = load_bytes(d, at);
    const auto size = hn::Abs(part) + hn::Abs(other);
    const auto by_size = [&](T if_small, T if_large) HWY_ATTR {
      return hn::IfThenElse(
          size > hn::Set(d, kLarge), hn::Set(d, if_large),
          hn::IfThenElse(size < hn::Set(d, 1 / kLarge), hn::Set(d, if_small), hn::Set(d, 1)));
    };
    const auto a = part * by_size(kUp, 1 / kUp);
    const auto b = other * by_size(kUp, 1 / kUp);
    const auto modulus = hn::Sqrt(hn::MulAdd(a, a, b * b)) * by_size(1 / kUp, kUp);
    if constexpr (!kInfinityWins) return modulus;
    const auto infinity = hn::Inf(d);
    return hn::IfThenElse(hn::Or(hn::Abs(part) == infinity, hn::Abs(other) == infinity), infinity,
                          modulus);
  });
}

}  // namespace

void add_screens(const Signature& signature, Choice& choice) {
  const Kernel& kernel = *choice.kernel;
  if (signature.has(Role::weights) && signature.has(Role::where)) {
    const int last = kernel.input_count - 1;
    const bool is_wide = kernel.inputs[last].source == DType::float64;
    auto* apply =
        is_wide ? zero_unless_selected<double, false> : zero_unless_selected<float, false>;
    if (signature.scalars.inverts_where) {
      apply = is_wide ? zero_unless_selected<double, true> : zero_unless_selected<float, true>;
    }
    choice.screens.at(choice.screen_count++) = {{Role::where, DType::boolean}, last, apply};
  }
  if (signature.has(Role::other_part)) {
    const DType source = kernel.inputs[0].source;
    const bool is_wide = size_of(source) == 8;
    auto* apply = is_wide ? take_modulus<double, false> : take_modulus<float, false>;
    // Only in a norm does an infinite part outweigh a NaN. To the operators that look for NaN, a
    // number with a NaN part is NaN whatever its other part.
    if (signature.op == core::Op::norm) {
      apply = is_wide ? take_modulus<double, true> : take_modulus<float, true>;
    } else if (signature.row().complex == core::ComplexRule::each_part) {
      apply = is_wide ? share_nan<double> : share_nan<float>;
    }
    choice.screens.at(choice.screen_count++) = {{Role::other_part, source}, 0, apply};
  }
}

AXISFOLD_TARGET_END
