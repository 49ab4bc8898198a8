// The nrm2 routines of BLAS, for 32-bit integers, in the Fortran and the CBLAS conventions.

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>
#include <type_traits>

#include "axisfold/reductions.hpp"

namespace {

// Holds any square without overflow or underflow, and has at least 11 more bits for the sum.
template <class Real>
using Wide = std::conditional_t<std::is_same_v<Real, float>, double, long double>;

// LAPACK takes many norms of a few elements. Up to this many values, a plain loop is faster than
// the engine. Where a long double is emulated, or is only a double, the engine takes them all.
template <class Real>
constexpr std::int64_t kShortLength = std::is_same_v<Real, float>                      ? 1280
                                      : std::numeric_limits<long double>::digits == 64 ? 256
                                                                                       : 0;

/// Several sums, so that no addition waits for the one before. `step` counts values.
template <class Real, class Step>
Wide<Real> sum_of_squares(const Real* x, std::int64_t count, Step step) {
  constexpr int kSums = std::is_same_v<Real, float> ? 8 : 4;  // x87 has eight registers.
  const auto square = [&](std::int64_t i) { return Wide<Real>{x[i * step]} * x[i * step]; };
  Wide<Real> total = 0;
  const std::int64_t rest = count % kSums;
  for (std::int64_t i = 0; i < rest; ++i) total += square(i);
  if (rest == count) return total;
  std::array<Wide<Real>, kSums> sums{};
  for (std::int64_t i = rest; i < count; i += kSums) {
    for (int lane = 0; lane < kSums; ++lane) sums[lane] += square(i + lane);
  }
  for (int half = kSums / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return total + sums[0];
}

/// Adjacent floats, two to a vector. On a short input, what the compiler makes of `sum_of_squares`
/// is a quarter slower.
[[gnu::always_inline]] inline double sum_of_adjacent_squares(const float* x, std::int64_t count) {
  using Pair [[gnu::vector_size(16)]] = double;
  const auto squares = [x](std::int64_t i) {
    const Pair pair{x[i], x[i + 1]};
    return pair * pair;
  };
  Pair sums{};
  std::int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    sums += (squares(i) + squares(i + 2)) + (squares(i + 4) + squares(i + 6));
  }
  if ((count & 4) != 0) sums += squares(i) + squares(i + 2);
  if ((count & 2) != 0) sums += squares((count & ~1) - 2);
  const double last = (count & 1) != 0 ? x[count - 1] : 0;
  return sums[0] + sums[1] + last * last;
}

template <class Real, int kWidth>
Real short_norm(std::int64_t n, const Real* x, std::int64_t stride) {
  if (n * kWidth == 1) return std::abs(*x);
  if constexpr (std::is_same_v<Real, float>) {
    if (stride == 1) return static_cast<float>(std::sqrt(sum_of_adjacent_squares(x, n * kWidth)));
  } else if (stride == 1) {
    return static_cast<Real>(
        std::sqrt(sum_of_squares(x, n * kWidth, std::integral_constant<int, 1>())));
  }
  Wide<Real> squares = 0;
  for (int part = 0; part < kWidth; ++part) squares += sum_of_squares(x + part, n, stride * kWidth);
  return static_cast<Real>(std::sqrt(squares));
}

/// Not inlined, so that a short norm does not set up its large frame.
template <class Real, class Element>
[[gnu::noinline]] Real long_norm(int n, const Element* x, int incx, std::int64_t stride) noexcept {
  try {
    Real result = 0;
    axisfold::norm(axisfold::View(x, {n}, {stride}), result);
    return result;
  } catch (const std::exception& error) {
    // BLAS has no status to return, and its callers cannot catch.
    std::fprintf(stderr, "axisfold: nrm2(n = %d, incx = %d) failed: %s\n", n, incx, error.what());
    return std::numeric_limits<Real>::quiet_NaN();
  }
}

template <class Real, class Element>
Real nrm2(int n, const void* x, int incx) noexcept {
  if (n <= 0) return 0;
  // BLAS points at the lowest address whatever the sign of incx, and order does not matter here.
  const std::int64_t stride = incx < 0 ? -std::int64_t{incx} : incx;
  constexpr int kWidth = std::is_same_v<Element, Real> ? 1 : 2;
  if (n <= kShortLength<Real> / kWidth && x != nullptr) {
    return short_norm<Real, kWidth>(n, static_cast<const Real*>(x), stride);
  }
  return long_norm<Real>(n, static_cast<const Element*>(x), incx, stride);
}

}  // namespace

extern "C" {

AXISFOLD_API float snrm2_(const int* n, const float* x, const int* incx) {
  return nrm2<float, float>(*n, x, *incx);
}
AXISFOLD_API double dnrm2_(const int* n, const double* x, const int* incx) {
  return nrm2<double, double>(*n, x, *incx);
}
AXISFOLD_API float scnrm2_(const int* n, const void* x, const int* incx) {
  return nrm2<float, std::complex<float>>(*n, x, *incx);
}
AXISFOLD_API double dznrm2_(const int* n, const void* x, const int* incx) {
  return nrm2<double, std::complex<double>>(*n, x, *incx);
}

AXISFOLD_API float cblas_snrm2(int n, const float* x, int incx) {
  return nrm2<float, float>(n, x, incx);
}
AXISFOLD_API double cblas_dnrm2(int n, const double* x, int incx) {
  return nrm2<double, double>(n, x, incx);
}
AXISFOLD_API float cblas_scnrm2(int n, const void* x, int incx) {
  return nrm2<float, std::complex<float>>(n, x, incx);
}
AXISFOLD_API double cblas_dznrm2(int n, const void* x, int incx) {
  return nrm2<double, std::complex<double>>(n, x, incx);
}

}  // extern "C"
