// The nrm2 routines of BLAS, for 32-bit integers, in the Fortran and the CBLAS conventions.

#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>

#include "axisfold/reductions.hpp"

namespace {

template <class Real, class Element>
Real nrm2(int n, const void* x, int incx) noexcept {
  if (n <= 0) return 0;
  try {
    // BLAS points at the lowest address whatever the sign of incx, and order does not matter here.
    const std::int64_t stride = incx < 0 ? -std::int64_t{incx} : incx;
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
