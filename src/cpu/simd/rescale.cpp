// The second pass of standardize, on one dense run.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/store.hpp"
#include "cpu/simd/twofold.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

template <class Source, class Result, class D>
HWY_INLINE int64_t rescale_from(D d, const Rescaling run, int64_t first) {
  const int64_t step = run.are_constant ? 0 : sizeof(double);
  for (; first + kLanes<D> <= run.count; first += kLanes<D>) {
    const auto coefficient = [&](int index) HWY_ATTR {
      const std::byte* at = run.coefficients[index];
      return step == 0 ? hn::Set(d, *reinterpret_cast<const double*>(at))
                       : load_bytes(d, at + first * step);
    };
    auto gap = load_as<Source>(d, run.x + first * sizeof(Source));
    if constexpr (std::is_integral_v<Source>) {
      const auto value = integer_value<Source>(gap);
      gap = (value.high - coefficient(1)) + value.low;
    } else if constexpr (std::is_same_v<Source, double>) {
      gap = hn::MulSub(gap, coefficient(0), coefficient(1));
    } else {
      gap = gap - coefficient(1);
    }
    store_as<Result>((gap - coefficient(2)) * coefficient(3), d, run.out + first * sizeof(Result));
  }
  return first;
}

template <class Source, class Result>
void rescale_as(const Rescaling& run) {
  rescale_from<Source, Result>(Single<double>(), run,
                               rescale_from<Source, Result>(Doubles(), run, 0));
}

template <class Source>
void rescale_of(const Rescaling& run) {
  (run.result == DType::float32 ? rescale_as<Source, float> : rescale_as<Source, double>)(run);
}

}  // namespace

void rescale(const Rescaling& run) {
  if (run.source == DType::float32) return rescale_of<float>(run);
  if (run.source == DType::float64) return rescale_of<double>(run);
  (run.source == DType::int64 ? rescale_of<std::int64_t> : rescale_of<std::uint64_t>)(run);
}

AXISFOLD_TARGET_END
