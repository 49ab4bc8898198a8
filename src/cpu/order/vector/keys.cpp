// The passes over keys, from the elements to the interpolated result.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/order/vector/select.hpp"
#include "cpu/order/vector/slides.hpp"
#include "cpu/order/vector/sweeps.hpp"
#include "cpu/simd/order.hpp"
#include "cpu/simd/twofold.hpp"

AXISFOLD_TARGET_BEGIN
namespace ranking {
namespace {

using order::TermCounts;

template <class Element>
using KeyOf = std::conditional_t<sizeof(Element) == 4, std::int32_t, std::int64_t>;

/// An element's key from its bits, and also its bits from its key.
template <class Element, class V>
HWY_INLINE V recoded(V bits) {
  if constexpr (std::is_floating_point_v<Element>) {
    return float_key(bits);
  } else if constexpr (std::is_unsigned_v<Element>) {
    return hn::Xor(bits, hn::Set(hn::DFromV<V>(), std::numeric_limits<std::int64_t>::min()));
  } else {
    return bits;
  }
}

/// Encodes the vector at element `i`, and calls `count(numbers, nans)` with its masks.
template <class Element, class D, class Count>
HWY_INLINE void encode_vector(D d, std::byte* elements, const std::byte* mask, int64_t i,
                              hn::Mask<D> selected, const Count& count) {
  std::byte* const at = elements + i * sizeof(Element);
  const auto bits = load_bytes(d, at);
  if (mask != nullptr) selected = hn::And(selected, load_mask(d, mask + i));
  auto numbers = selected;
  if constexpr (std::is_floating_point_v<Element>) {
    numbers = hn::And(selected, hn::RebindMask(d, is_number(hn::BitCast(Full<Element>(), bits))));
  }
  const auto greatest = hn::Set(d, std::numeric_limits<hn::TFromD<D>>::max());
  store_bytes(hn::IfThenElse(numbers, recoded<Element>(bits), greatest), d, at);
  count(numbers, hn::AndNot(numbers, selected));
}

template <class Element>
TermCounts encode(std::byte* elements, const std::byte* mask, int64_t count) {
  using D = Full<KeyOf<Element>>;
  const D d;
  TermCounts counts;
  const auto add = [&](hn::Mask<D> numbers, hn::Mask<D> nans) HWY_ATTR {
    counts.numbers += hn::CountTrue(d, numbers);
    counts.nans += hn::CountTrue(d, nans);
  };
  int64_t i = 0;
  for (; i + kLanes<D> < count; i += kLanes<D>) {
    encode_vector<Element>(d, elements, mask, i, hn::FirstN(d, kLanes<D>), add);
  }
  encode_vector<Element>(d, elements, mask, i, hn::FirstN(d, count - i), add);
  return counts;
}

template <class Key>
HWY_NOINLINE void run_network(Key* rows, int64_t lanes,
                              std::span<const order::Comparator> network) {
  const Full<Key> d;
  constexpr int64_t kWidth = kLanes<Full<Key>>;
  for (Key* strip = rows; strip < rows + lanes; strip += 2 * kWidth) {
    for (const order::Comparator step : network) {
      Key* const low = strip + step.low * lanes;
      Key* const high = strip + step.high * lanes;
      for (int64_t i = 0; i < 2 * kWidth; i += kWidth) {
        const auto a = hn::Load(d, low + i);
        const auto b = hn::Load(d, high + i);
        hn::Store(hn::Min(a, b), d, low + i);
        hn::Store(hn::Max(a, b), d, high + i);
      }
    }
  }
}

template <class Element>
void sort_lanes(std::byte* rows, const std::byte* mask, int64_t terms, int64_t lanes,
                std::span<const order::Comparator> network, std::byte* numbers, std::byte* nans) {
  using D = Full<KeyOf<Element>>;
  const D d;
  for (int64_t lane = 0; lane < lanes; lane += kLanes<D>) {
    auto counts = zero_pack<2>(d);
    for (int64_t term = 0; term < terms; ++term) {
      encode_vector<Element>(d, rows, mask, term * lanes + lane, hn::FirstN(d, kLanes<D>),
                             [&](hn::Mask<D> is_a_number, hn::Mask<D> is_nan) HWY_ATTR {
                               counts[0] -= hn::VecFromMask(d, is_a_number);
                               counts[1] -= hn::VecFromMask(d, is_nan);
                             });
    }
    store_bytes(counts[0], d, numbers + lane * sizeof(Element));
    store_bytes(counts[1], d, nans + lane * sizeof(Element));
  }
  run_network(reinterpret_cast<KeyOf<Element>*>(rows), lanes, network);
}

/// The padding of the last vector is counted too. `encode` gave it the greatest key, so it sorts
/// behind every rank that is asked for, and changes no answer.
template <class Key>
int64_t sift(const std::byte* keys, int64_t count, order::Bracket bracket, order::Sifted& sifted,
             std::byte* inside) {
  const Full<Key> d;
  const auto low = hn::Set(d, static_cast<Key>(bracket.low));
  const auto high = hn::Set(d, static_cast<Key>(bracket.high));
  Key* end = reinterpret_cast<Key*>(inside);
  int64_t below = 0;
  int64_t above_low = 0;
  int64_t above_high = 0;
  int64_t i = 0;
  for (; i < count; i += kLanes<Full<Key>>) {
    const auto some = load_bytes(d, keys + i * sizeof(Key));
    below += hn::CountTrue(d, some < low);
    above_low += hn::CountTrue(d, some > low);
    above_high += hn::CountTrue(d, some > high);
    end = append(some, hn::And(some > low, some < high), d, end);
  }
  sifted.below += below;
  sifted.through_low += i - above_low;
  sifted.through_high += i - above_high;
  return end - reinterpret_cast<Key*>(inside);
}

template <class Element>
HWY_INLINE Twofold<Real> value_of(const int64_t* keys) {
  const Doubles d;
  const Full<std::uint64_t> words;
  const auto wide = load_bytes(words, reinterpret_cast<const std::byte*>(keys));
  if constexpr (std::is_same_v<Element, float>) {
    const auto bits = float_key(hn::TruncateTo(hn::Rebind<std::uint32_t, Doubles>(), wide));
    return {hn::PromoteTo(d, hn::BitCast(hn::Rebind<float, Doubles>(), bits)), hn::Zero(d)};
  } else {
    const Real bits = hn::BitCast(d, recoded<Element>(hn::BitCast(Full<std::int64_t>(), wide)));
    if constexpr (std::is_integral_v<Element>) {
      return integer_value<Element>(bits);
    } else {
      return {bits, hn::Zero(d)};
    }
  }
}

template <class Element>
void interpolate(const int64_t* lows, const int64_t* highs, double* fractions, int64_t count) {
  const Doubles d;
  const Real zero = hn::Zero(d);
  const Real half = hn::Set(d, 0.5);
  for (int64_t i = 0; i < count; i += kLanes<Doubles>) {
    const Twofold<Real> low = value_of<Element>(lows + i);
    const Twofold<Real> high = value_of<Element>(highs + i);
    const Real fraction = hn::LoadU(d, fractions + i);
    // A median needs no more than this, which is rounded correctly unless the sum overflows.
    const Real middle = hn::IfThenElse(fraction == zero, low.high, (low.high + high.high) * half);
    const auto is_middle =
        hn::And(hn::Or(fraction == zero, fraction == half),
                hn::And(hn::IsFinite(middle), hn::Or(low.low, high.low) == zero));
    const auto is_known = is_number(fraction);
    if (hn::AllFalse(d, hn::AndNot(is_middle, is_known))) {
      hn::StoreU(hn::IfThenElse(is_known, middle, fraction), d, fractions + i);
      continue;
    }
    Real between;
    if constexpr (std::is_same_v<Element, float>) {
      // Short integers come this way too, and their float64 result needs the whole product.
      between = rounded(accumulate(exact_product(high.high - low.high, fraction), low.high));
    } else {
      // Values near either end of the range are scaled towards its middle.
      const Real peak = hn::Max(hn::Abs(low.high), hn::Abs(high.high));
      const Real scale = hn::IfThenElse(
          peak > hn::Set(d, 0x1p900), hn::Set(d, 0x1p-128),
          hn::IfThenElse(peak < hn::Set(d, 0x1p-800), hn::Set(d, 0x1p256), hn::Set(d, 1)));
      const Twofold<Real> start = scaled(low, scale);
      const Twofold<Real> gap = accumulate(scaled(high, scale), negated(start));
      between = rounded(accumulate(start, multiply(gap, {fraction, zero}))) / scale;
    }
    // Every point between a number and an infinity is that infinity, and between the two infinities
    // it is NaN. The sum of the ends gives both.
    const auto are_finite = hn::And(hn::IsFinite(low.high), hn::IsFinite(high.high));
    between = hn::IfThenElse(are_finite, between, low.high + high.high);
    const auto is_one_value = hn::And(low.high == high.high, low.low == high.low);
    between = hn::IfThenElse(is_middle, middle, hn::IfThenElse(is_one_value, low.high, between));
    hn::StoreU(hn::IfThenElse(is_known, between, fraction), d, fractions + i);
  }
}

template <class Element>
constexpr order::Kernel kKernel{&encode<Element>, &sort_lanes<Element>, &select<KeyOf<Element>>,
                                &sift<KeyOf<Element>>, &interpolate<Element>};

order::Kernel choose(DType staged) {
  if (staged == DType::float32) return kKernel<float>;
  if (staged == DType::float64) return kKernel<double>;
  return staged == DType::int64 ? kKernel<std::int64_t> : kKernel<std::uint64_t>;
}

order::WindowKernels choose_windows(int64_t key_bytes) {
  if (key_bytes == 4) return {&slide_quantiles<std::int32_t>, &slide_ranks<std::int32_t>};
  return {&slide_quantiles<std::int64_t>, &slide_ranks<std::int64_t>};
}

void place_few(const std::int32_t* items, int64_t count, std::uint32_t* places) {
  using D = Full<std::int32_t>;
  constexpr int kVectors = 4;
  for (int64_t first = 0; first < count; first += kVectors * kLanes<D>) {
    Pack<hn::Vec<D>, kVectors> own;
    for (int v = 0; v < kVectors; ++v) own[v] = hn::LoadU(D(), items + first + v * kLanes<D>);
    auto less = zero_pack<kVectors>(D());
    for (int64_t i = 0; i < count; ++i) {
      const auto other = hn::Set(D(), items[i]);
      for (int v = 0; v < kVectors; ++v) less[v] -= hn::VecFromMask(D(), other < own[v]);
    }
    for (int v = 0; v < kVectors; ++v) {
      store_bytes(less[v], D(), reinterpret_cast<std::byte*>(places + first + v * kLanes<D>));
    }
  }
}

}  // namespace
}  // namespace ranking

constinit const OrderKernels kOrderKernels{&ranking::choose, &ranking::choose_windows,
                                           &ranking::place_few, &ranking::sweep_quantile,
                                           &ranking::sweep_ranks};

// Every family names these two, but this one has no state to fold or to accumulate. Its problems go
// to the kernels above, and `Problem` refuses them a state.
Choice ordered(const Signature& /*signature*/) { fail_for_missing_result(); }
Accumulation accumulators::ordered(const Signature& /*signature*/) { fail_for_missing_result(); }

AXISFOLD_TARGET_END
