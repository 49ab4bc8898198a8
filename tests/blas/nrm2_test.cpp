#include <gtest/gtest.h>

#include <climits>
#include <cmath>
#include <limits>
#include <vector>

extern "C" {
float snrm2_(const int* n, const float* x, const int* incx);
double dnrm2_(const int* n, const double* x, const int* incx);
float scnrm2_(const int* n, const void* x, const int* incx);
double dznrm2_(const int* n, const void* x, const int* incx);
float cblas_snrm2(int n, const float* x, int incx);
double cblas_dnrm2(int n, const double* x, int incx);
float cblas_scnrm2(int n, const void* x, int incx);
double cblas_dznrm2(int n, const void* x, int incx);
}

namespace {

using Values = std::vector<long double>;

template <class Real>
void expect_close(Real actual, long double exact, int ulps) {
  using Limits = std::numeric_limits<Real>;
  const long double ulp = std::max<long double>(exact * Limits::epsilon(), Limits::denorm_min());
  EXPECT_TRUE(std::isfinite(exact) ? std::abs(actual - exact) <= ulps * ulp
                                   : actual == exact || (std::isnan(exact) && std::isnan(actual)))
      << actual << ", not " << exact;
}

// Each of these tries both conventions. An element has `width` values: 2 if it is complex.

void expect_single(const Values& values, int width, int n, int incx, long double exact) {
  const std::vector<float> x(values.begin(), values.end());
  expect_close(width == 1 ? snrm2_(&n, x.data(), &incx) : scnrm2_(&n, x.data(), &incx), exact, 1);
  expect_close(width == 1 ? cblas_snrm2(n, x.data(), incx) : cblas_scnrm2(n, x.data(), incx), exact,
               1);
}

void expect_double(const Values& values, int width, int n, int incx, long double exact) {
  const std::vector<double> x(values.begin(), values.end());
  expect_close(width == 1 ? dnrm2_(&n, x.data(), &incx) : dznrm2_(&n, x.data(), &incx), exact, 4);
  expect_close(width == 1 ? cblas_dnrm2(n, x.data(), incx) : cblas_dznrm2(n, x.data(), incx), exact,
               4);
}

TEST(Nrm2, EdgesAreThoseOfTheReferenceBlas) {
  const struct {
    Values x;
    int width;
    int n;
    int incx;
    long double norm;
  } rows[] = {
      {{}, 1, 0, 1, 0},
      {{}, 2, -1, 1, 0},
      {{2, 9, 3, 9, 6}, 1, 3, -2, 7},
      {{1, 2, 9, 9, 2, 4}, 2, 2, -2, 5},
      {{2.5}, 1, 4, 0, 5},
      {{3, 4}, 2, 4, 0, 10},
      {{-3}, 1, 1, INT_MIN, 3},
      {{3, 4}, 2, 1, INT_MAX, 5},
      {{INFINITY, 2, -INFINITY}, 1, 3, 1, INFINITY},
      {{2, -INFINITY}, 2, 1, 1, INFINITY},
      {{INFINITY, NAN}, 1, 2, 1, NAN},
      {{NAN, INFINITY}, 2, 1, 1, NAN},
  };
  for (const auto& row : rows) {
    SCOPED_TRACE(&row - rows);
    expect_single(row.x, row.width, row.n, row.incx, row.norm);
    expect_double(row.x, row.width, row.n, row.incx, row.norm);
    if (row.n <= 0 || row.incx != 1) continue;
    Values padded = row.x;  // Long enough to leave the loop for short vectors.
    padded.resize(2000 * row.width);
    expect_single(padded, row.width, 2000, 1, row.norm);
    expect_double(padded, row.width, 2000, 1, row.norm);
  }
}

TEST(Nrm2, MatchesTheReferenceAtEachLengthIncrementAndScale) {
  for (const int width : {1, 2}) {
    for (const int n :
         {1, 2, 3, 4, 5, 6, 7, 8, 13, 14, 128, 129, 256, 257, 640, 641, 1280, 1281, 9001}) {
      for (const int incx : {1, -1, 0, 2, -3}) {
        SCOPED_TRACE(testing::Message() << width << " " << n << " " << incx);
        const int step = std::abs(incx);
        Values x(((n - 1) * step + 1) * width);
        for (int i = 0; i < std::ssize(x); ++i) x[i] = i * 37 % 1021 - 500;
        long double squares = 0;
        for (int i = 0; i < n * width; ++i) {
          squares += std::pow(x[i / width * step * width + i % width], 2);
        }
        const auto scaled = [&](int exponent) {
          Values result = x;
          for (long double& value : result) value = std::ldexp(value, exponent);
          return result;
        };
        // Squares that vanish, that fit, and that overflow.
        for (const int e : {-149, 0, 110}) {
          expect_single(scaled(e), width, n, incx, std::ldexp(std::sqrt(squares), e));
        }
        for (const int e : {-1074, 0, 1000}) {
          expect_double(scaled(e), width, n, incx, std::ldexp(std::sqrt(squares), e));
        }
      }
    }
  }
}

}  // namespace
