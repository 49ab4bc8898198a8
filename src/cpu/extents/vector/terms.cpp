// The passes of staging for the accumulators.

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

constexpr int64_t kWordBytes = sizeof(double);

void split(std::byte* nearest, std::byte* rest, const std::byte* integers, int64_t count,
           bool is_signed) {
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto bits = load_bytes(d, integers + i * kWordBytes);
    const auto value =
        is_signed ? integer_value<std::int64_t>(bits) : integer_value<std::uint64_t>(bits);
    store_bytes(value.high, d, nearest + i * kWordBytes);
    store_bytes(value.low, d, rest + i * kWordBytes);
  });
}

void grade(std::byte* to, const std::byte* x, int64_t count, const TermRule& rule,
           bool are_integers) {
  const std::uint64_t flip = rule.flip;
  const double added = rule.has_indices ? 0.0 : -0.0;  // Only the first turns -0 into +0.
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto value = load_bytes(d, x + i * kWordBytes);
    const auto grades = are_integers ? hn::Xor(value, with_bits(d, flip))
                                     : grade_of(value + hn::Set(d, added), flip, false);
    store_bytes(grades, d, to + i * kWordBytes);
  });
}

template <class D>
HWY_INLINE Twofold<hn::Vec<D>> load_exact(D d, const ExactPlane& plane, int64_t i) {
  const auto part = [&](const std::byte* from, double constant) HWY_ATTR {
    return from != nullptr ? load_bytes(d, from + i * kWordBytes) : hn::Set(d, constant);
  };
  return {part(plane.nearest, plane.constant.nearest), part(plane.rest, plane.constant.rest)};
}

template <class V>
HWY_INLINE auto is_at_most(Twofold<V> a, Twofold<V> b) {
  return hn::Or(a.high < b.high, hn::And(a.high == b.high, a.low <= b.low));
}

void compare(std::byte* to, ExactPlane x, ExactPlane low, ExactPlane high, bool inside,
             int64_t count) {
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto value = load_exact(d, x, i);
    const auto is_inside = hn::And(is_at_most(load_exact(d, low, i), value),
                                   is_at_most(value, load_exact(d, high, i)));
    const auto nan = hn::NaN(d);
    store_bytes(inside ? hn::IfThenZeroElse(is_inside, nan) : hn::IfThenElseZero(is_inside, nan), d,
                to + i * kWordBytes);
  });
}

template <class T, bool kHasMask>
void blank_as(std::byte* to, const std::byte* x, int64_t count, const std::byte* where,
              bool inverts_where, bool keeps_nan) {
  for_each_element<T>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    auto term = load_bytes(d, x + i * sizeof(T));
    if (keeps_nan) term = unless_nan(term, hn::Set(d, std::numeric_limits<T>::quiet_NaN()));
    if constexpr (kHasMask) {
      term = hn::Or(term, hn::VecFromMask(d, load_mask(d, where + i, !inverts_where)));
    }
    store_bytes(term, d, to + i * sizeof(T));
  });
}

void blank(std::byte* to, const std::byte* x, DType dtype, int64_t count, const std::byte* where,
           bool inverts_where, bool keeps_nan) {
  auto* run = where != nullptr ? blank_as<double, true> : blank_as<double, false>;
  if (dtype == DType::float32) {
    run = where != nullptr ? blank_as<float, true> : blank_as<float, false>;
  }
  run(to, x, count, where, inverts_where, keeps_nan);
}

/// Whether any value `is_unusual`. The magnitudes are compared as integers, each moved so that what
/// does not count wraps round to the harmless end. That is quicker than joining masks.
bool has_unusual(const std::byte* values, int64_t count, OrdinaryRange ordinary) {
  const Doubles d;
  const Full<int64_t> words;
  const auto bits = [&](Real x) HWY_ATTR { return hn::BitCast(words, hn::Abs(x)); };
  const auto unless_special = [&](Real x)
                                  HWY_ATTR { return bits(x) + hn::Set(words, int64_t{1} << 52); };
  const auto unless_zero = [&](Real x) HWY_ATTR { return bits(x) + hn::Set(words, INT64_MAX); };
  auto greatest = unless_special(hn::Zero(d));
  auto least = unless_zero(hn::Zero(d));
  const auto take = [&](Real x) HWY_ATTR {
    greatest = hn::Max(greatest, unless_special(x));
    least = hn::Min(least, unless_zero(x));
  };
  const int64_t whole = count - count % kLanes<Doubles>;
  for (int64_t i = 0; i < whole; i += kLanes<Doubles>) take(load_bytes(d, values + i * kWordBytes));
  if (whole < count) {  // The planes of staging have room for a last whole vector.
    take(hn::IfThenElseZero(hn::FirstN(d, count - whole),
                            load_bytes(d, values + whole * kWordBytes)));
  }
  const Real limit = hn::Set(d, std::min(ordinary.greatest, std::numeric_limits<double>::max()));
  return !hn::AllFalse(words, greatest > unless_special(limit)) ||
         (ordinary.least > 0 &&
          !hn::AllFalse(words, least < unless_zero(hn::Set(d, ordinary.least))));
}

/// Spoils the numbers of x beside which `values` is not ordinary.
bool spoil(std::byte* x, const std::byte* values, int64_t count, OrdinaryRange ordinary) {
  if (HWY_LIKELY(!has_unusual(values, count, ordinary))) return true;
  bool all_ordinary = true;
  for_each_element<double>(0, count, [&](auto d, int64_t i) HWY_ATTR {
    const auto term = load_bytes(d, x + i * kWordBytes);
    const auto spoils =
        hn::And(is_number(term), is_unusual(load_bytes(d, values + i * kWordBytes), ordinary));
    all_ordinary = all_ordinary && hn::AllFalse(d, spoils);
    store_bytes(hn::IfThenElse(spoils, hn::Inf(d), term), d, x + i * kWordBytes);
  });
  return all_ordinary;
}

template <class T>
void pair_as(std::byte* x, const std::byte* partner, int64_t count) {
  for_each_element<T>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto is_gap = hn::VecFromMask(d, hn::IsNaN(load_bytes(d, partner + i * sizeof(T))));
    store_bytes(hn::Or(load_bytes(d, x + i * sizeof(T)), is_gap), d, x + i * sizeof(T));
  });
}

void pair(std::byte* x, const std::byte* partner, DType dtype, int64_t count) {
  (dtype == DType::float32 ? pair_as<float> : pair_as<double>)(x, partner, count);
}

bool weigh(std::byte* x, const std::byte* weights, int64_t count, OrdinaryRange ordinary) {
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto is_left_out = load_bytes(d, weights + i * kWordBytes) == hn::Zero(d);
    store_bytes(hn::Or(load_bytes(d, x + i * kWordBytes), hn::VecFromMask(d, is_left_out)), d,
                x + i * kWordBytes);
  });
  return ordinary.greatest == kInfinity || spoil(x, weights, count, ordinary);
}

void map(std::byte* x, int64_t count, bool squares) {
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto term = load_bytes(d, x + i * kWordBytes);
    store_bytes(squares ? unless_nan(term * term, term) : hn::Abs(term), d, x + i * kWordBytes);
  });
}

void fade(std::byte* steps, int64_t count, double halflife, bool keeps_loss) {
  for_each_element<double>(0, count, [=](auto d, int64_t i) HWY_ATTR {
    const auto time = load_bytes(d, steps + i * kWordBytes);
    // 1023 halvings clear the exponent of 1, and so give 0.
    const auto halvings = hn::Min(time / hn::Set(d, halflife), hn::Set(d, 1023));
    // Adding this leaves the nearest whole number in the last bits.
    const auto shifted = halvings + hn::Set(d, 0x1.8p52);
    const auto exponent =
        ((shifted - hn::Set(d, 0x1.8p52)) - halvings) * hn::Set(d, std::numbers::ln2);
    // Taylor's series, whose next term is below 2^-57 for an exponent of at most ln(2) / 2.
    constexpr int kDegree = 13;
    static constexpr auto kInverseFactorials = [] {
      std::array<double, kDegree + 1> inverses{1};
      for (int k = 1; k <= kDegree; ++k) inverses[k] = inverses[k - 1] / k;
      return inverses;
    }();
    auto power = hn::Set(d, kInverseFactorials[kDegree]);
#pragma GCC unroll 16
    for (int k = kDegree - 1; k >= 1; --k) {
      power = hn::MulAdd(power, exponent, hn::Set(d, kInverseFactorials[k]));
    }
    const auto whole = as_doubles(as_words(hn::Set(d, 1)) - hn::ShiftLeft<52>(as_words(shifted)));
    auto factor = hn::MulAdd(power, exponent, hn::Set(d, 1)) * whole;
    if (keeps_loss) {
      const auto change = power * exponent;
      factor =
          hn::IfThenElse(hn::And(whole == hn::Set(d, 1), change < hn::Zero(d)), change, factor);
    }
    store_bytes(hn::IfThenElse(time < hn::Zero(d), time, factor), d, steps + i * kWordBytes);
  });
}

}  // namespace

constinit const TermKernels kTermKernels{split, grade, compare, blank, weigh,
                                         spoil, pair,  map,     fade};

AXISFOLD_TARGET_END
