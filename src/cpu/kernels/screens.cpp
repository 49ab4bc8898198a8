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

template <class T>
void zero_unless_selected(std::byte* weights, const std::byte* mask, int64_t count) {
  change_each<T, Flag>(weights, mask, count,
                       [](auto d, auto weight, const std::byte* flags)
                           HWY_ATTR { return hn::IfThenElseZero(load_mask(d, flags), weight); });
}

/// A complex number is NaN if either part is.
template <class T>
void share_nan(std::byte* parts, const std::byte* others, int64_t count) {
  change_each<T, T>(parts, others, count, [](auto d, auto part, const std::byte* at) HWY_ATTR {
    const auto other = load_bytes(d, at);
    return hn::IfThenElse(is_number(other), part, other);
  });
}

/// Within 1.5 ulp. It is NaN if either part is, and 0 only if both are.
template <class T>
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
    return hn::Sqrt(hn::MulAdd(a, a, b * b)) * by_size(1 / kUp, kUp);
  });
}

}  // namespace

void add_screens(const Signature& signature, Choice& choice) {
  const Kernel& kernel = *choice.kernel;
  if (signature.has(Role::weights) && signature.has(Role::where)) {
    const int last = kernel.input_count - 1;
    const bool is_wide = kernel.inputs[last].source == DType::float64;
    choice.screens.at(choice.screen_count++) = {
        {Role::where, DType::boolean},
        last,
        is_wide ? zero_unless_selected<double> : zero_unless_selected<float>};
  }
  if (signature.has(Role::other_part)) {
    const DType source = kernel.inputs[0].source;
    const bool is_wide = size_of(source) == 8;
    auto* apply = is_wide ? take_modulus<double> : take_modulus<float>;
    if (signature.row().complex == core::ComplexRule::each_part) {
      apply = is_wide ? share_nan<double> : share_nan<float>;
    }
    choice.screens.at(choice.screen_count++) = {{Role::other_part, source}, 0, apply};
  }
}

AXISFOLD_TARGET_END
