#pragma once

// What the files of kernels share when they choose one for a call.

#include <cstdint>

#include "cpu/kernels/assemble.hpp"
#include "cpu/loops/selection.hpp"

AXISFOLD_TARGET_BEGIN

/// A float32 holds every value of such a dtype, so rare calls can stage it and share one kernel.
constexpr bool fits_float32(DType dtype) { return dtype == DType::float32 || size_of(dtype) <= 2; }

/// The kernel for x among four: `InFloats` for what `fits_float32`, and `In64Bits` for doubles
/// (which take the 32-bit integers too) and for the 64-bit integers.
template <template <class> class InFloats, template <class> class In64Bits, class Selection>
const Kernel* by_size(DType x) {
  if (fits_float32(x)) return &kKernel<InFloats<Reads<float, Selection>>>;
  if (x == DType::int64) return &kKernel<In64Bits<Reads<std::int64_t, Selection>>>;
  if (x == DType::uint64) return &kKernel<In64Bits<Reads<std::uint64_t, Selection>>>;
  return &kKernel<In64Bits<Reads<double, Selection>>>;
}

/// The bits of `value` as an element. An integer is known to fit the dtype.
std::uint64_t element_bits(const Bound& value, DType dtype);

// Kernels that others hand over to.

/// The Euclidean norm.
const Kernel* squares(const Signature& signature);
/// With weights: sum and mean, and var and std.
const Kernel* weighted_total(const Signature& signature);
const Kernel* weighted_moments(const Signature& signature);
/// var and std about the caller's mean.
const Kernel* squares_about_mean(const Signature& signature);
/// For float16 and bfloat16, with sums in doubles.
const Kernel& moments_in_doubles(DType x);
const Kernel& squares_in_doubles(DType x);
/// The same with sums in float32 where that is precise enough, or null if the call rules it out.
const Kernel* moments_in_floats(const Signature& signature);
const Kernel* squares_in_floats(const Signature& signature);

AXISFOLD_TARGET_END
