// Batch norm's elementwise passes, forward and backward.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/store.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// With `kAcross`, a line runs across the channels. Otherwise it lies within one.
template <class Element, bool kBackward, bool kAcross, class D>
HWY_INLINE void map_lines(D d, const Affine job, int64_t first, int64_t last) {
  const auto* table = reinterpret_cast<const hn::TFromD<D>*>(job.coefficients);
  const int64_t length = kAcross ? job.channels : job.inner;
  for (int64_t line = first, channel = first % job.channels; line < last; ++line) {
    const auto broadcast = [&](int row) HWY_ATTR {
      return kAcross ? hn::Zero(d) : hn::Set(d, table[row * job.channels + channel]);
    };
    const hn::Vec<D> fixed[] = {broadcast(0), broadcast(1), broadcast(2), broadcast(3)};
    const auto map = [&](int64_t i) HWY_ATTR {
      const auto coefficient = [&](int row) HWY_ATTR {
        return kAcross ? hn::LoadU(d, table + row * job.channels + i) : fixed[row];
      };
      const auto at = (line * length + i) * sizeof(Element);
      const auto gap = load_as<Element>(d, job.x + at) - coefficient(0);
      auto value = hn::MulAdd(gap, coefficient(1), coefficient(2));
      if constexpr (kBackward) value = (value + load_as<Element>(d, job.dy + at)) * coefficient(3);
      store_as<Element>(value, d, job.out + at);
    };
    // The last vector may overlap the one before: the output is apart from the inputs.
    for (int64_t i = 0; i < length; i += kLanes<D>) map(HWY_MIN(i, length - kLanes<D>));
    if (++channel == job.channels) channel = 0;
  }
}

template <class Element, bool kBackward, bool kAcross>
void map_lines(const Affine& job, int64_t first, int64_t last) {
  using Lane = std::conditional_t<sizeof(Element) == 8, double, float>;
  if ((kAcross ? job.channels : job.inner) >= kLanes<Full<Lane>>) {
    map_lines<Element, kBackward, kAcross>(Full<Lane>(), job, first, last);
  } else {
    map_lines<Element, kBackward, kAcross>(Single<Lane>(), job, first, last);
  }
}

template <class Element>
auto choose(const Affine& job) {
  void (*const variants[2][2])(const Affine&, int64_t, int64_t) = {
      {map_lines<Element, false, false>, map_lines<Element, false, true>},
      {map_lines<Element, true, false>, map_lines<Element, true, true>}};
  return variants[job.dy != nullptr ? 1 : 0][job.inner == 1 ? 1 : 0];
}

}  // namespace

void affine(const Affine& job, int64_t first, int64_t last) {
  if (job.dtype == DType::float16) choose<Float16>(job)(job, first, last);
  if (job.dtype == DType::bfloat16) choose<BFloat16>(job)(job, first, last);
  if (job.dtype == DType::float32) choose<float>(job)(job, first, last);
  if (job.dtype == DType::float64) choose<double>(job)(job, first, last);
}

AXISFOLD_TARGET_END
