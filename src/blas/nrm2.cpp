// The nrm2 routines of BLAS, for 32-bit integers, in the Fortran and the CBLAS conventions.

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>
#include <type_traits>

#include "axisfold/reductions.hpp"

namespace {

// LAPACK takes many norms of a few elements. Below about this many values, a plain loop is done
// before the engine has planned its work.
constexpr std::int64_t kShortLength = 128;

// Holds any square without overflow or underflow, and has at least 11 more bits for the sum.
template <class Real>
using Wide = std::conditional_t<std::is_same_v<Real, float>, double, long double>;

template <class Real, int kWidth>
Real short_norm(int n, const Real* x, std::int64_t stride) {
  Wide<Real> squares = 0;
  for (int i = 0; i < n; ++i) {
    for (int part = 0; part < kWidth; ++part) {
      const Wide<Real> value = x[i * stride * kWidth + part];
      squares += value * value;
    }
  }
  return static_cast<Real>(std::sqrt(squares));
}

template <class Real, class Element>
Real nrm2(int n, const void* x, int incx) noexcept {
  if (n <= 0) return 0;
  // BLAS points at the lowest address whatever the sign of incx, and order does not matter here.
  const std::int64_t stride = incx < 0 ? -std::int64_t{incx} : incx;
  constexpr int kWidth = std::is_same_v<Element, Real> ? 1 : 2;
  constexpr bool kWideInHardware = std::numeric_limits<Wide<Real>>::digits <= 64;
  if (kWideInHardware && n <= kShortLength / kWidth && x != nullptr) {
    return short_norm<Real, kWidth>(n, static_cast<const Real*>(x), stride);
  }
  try {
    Real result = 0;
    axisfold::norm(axisfold::View(static_cast<const Element*>(x), {n}, {stride}), result);
    return result;
  } catch (const std::exception& error) {
    // BLAS has no status to return, and its callers cannot catch.
    std::fprintf(stderr, "axisfold: nrm2(n = %d, incx = %d) failed: %s\n", n, incx, error.what());
    return std::numeric_limits<Real>::quiet_NaN();
  }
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
