#include "cpu/quantiles/answers.hpp"

#include <algorithm>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu::quantiles {
namespace {

template <class T>
T* take_zeros(int64_t count, core::Arena& arena) {
  const int64_t room = count + kSlackBytes / int64_t{sizeof(T)};
  T* const values = reinterpret_cast<T*>(arena.take_bytes(room * sizeof(T)));
  std::fill_n(values, room, 0);
  return values;
}

}  // namespace

Answers::Answers(const Job& job, int64_t max_slices, core::Arena& arena)
    : job_(job),
      lows_(take_zeros<int64_t>(job.levels * max_slices, arena)),
      highs_(take_zeros<int64_t>(job.levels * max_slices, arena)),
      fractions_(take_zeros<double>(job.levels * max_slices, arena)) {}

void Answers::write(const Placed& slices) const {
  const int64_t count = job_.levels * slices.box.size;
  const DType dtype = job_.out.dtype;
  auto* const spare = reinterpret_cast<std::byte*>(highs_);
  if (core::is_float(dtype) || size_of(dtype) < 8) {
    job_.kernel.interpolate(lows_, highs_, fractions_, count);
    return job_.write(slices, reinterpret_cast<std::byte*>(fractions_), DType::float64, spare);
  }
  // A 64-bit integer result is one of the terms, and a double might round it, so it is taken from
  // its key. An int64 equals its key, and a uint64 differs in the top bit.
  if (dtype == DType::uint64) {
    for (int64_t i = 0; i < count; ++i) lows_[i] ^= std::numeric_limits<int64_t>::min();
  }
  job_.write(slices, reinterpret_cast<std::byte*>(lows_), dtype, spare);
}

}  // namespace axisfold::cpu::quantiles
