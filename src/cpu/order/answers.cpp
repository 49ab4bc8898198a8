#include "cpu/order/answers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/bounds.hpp"

namespace axisfold::cpu::order {
namespace {

template <class T>
T* take_zeros(int64_t count, core::Arena& arena) {
  const int64_t room = count + kSlackBytes / int64_t{sizeof(T)};
  T* const values = reinterpret_cast<T*>(arena.take_bytes(room * sizeof(T)));
  std::fill_n(values, room, 0);
  return values;
}

/// The whole number nearest to that share of `gap`. A tie goes to the even one.
std::uint64_t share_of(std::uint64_t gap, double fraction) {
  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  const __uint128_t product = __uint128_t{gap} * static_cast<std::uint64_t>(fraction * 0x1p64);
  const auto whole = static_cast<std::uint64_t>(product >> 64);
  return whole + (static_cast<std::uint64_t>(product) > kHalf - whole % 2 ? 1 : 0);
}

}  // namespace

Results::Results(const Job& job, int64_t capacity, core::Arena& arena) : job_(job) {
  const int64_t room = capacity + kSlackBytes;
  bool converts = false;
  for (int i = 0; i < job.row.results.size(); ++i) {
    planes_.at(i) = arena.take_large<std::byte>(room * size_of(dtype_of(i)));
    converts |= dtype_of(i) != job.outputs.at(i).dtype;
  }
  if (converts) spare_ = arena.take_bytes(room * size_of(DType::float32));
  if (job.has_value) has_value_ = arena.take_bytes(room);
}

DType Results::dtype_of(int result) const {
  const bool is_made_in_doubles =
      !job_.finds(Statistic::quantile) && core::is_float(job_.outputs.at(result).dtype);
  return is_made_in_doubles ? DType::float64 : job_.outputs.at(result).dtype;
}

void Results::write(const Region& region, int64_t pitch) const {
  for (int i = 0; i < job_.row.results.size(); ++i) {
    job_.write(job_.outputs.at(i), region, dtype_of(i), planes_.at(i), spare_, pitch);
  }
  if (has_value_ != nullptr) {
    job_.write(job_.has_value, region, job_.has_value.dtype, has_value_, nullptr, pitch);
  }
}

Answers::Answers(const Job& job, int64_t entries, const Results& results, core::Arena& arena)
    : job_(job), results_(results) {
  lows = take_zeros<int64_t>(entries, arena);
  highs = take_zeros<int64_t>(entries, arena);
  fractions = take_zeros<double>(entries, arena);
}

void Answers::finish(int64_t first, int64_t count, int64_t at) const {
  const DType dtype = job_.outputs[0].dtype;
  std::byte* const to = results_.plane<std::byte>() + at * size_of(dtype);
  double* const values = fractions + first;
  if (std::byte* const flags = results_.has_value()) {
    for (int64_t i = 0; i < count; ++i) flags[at + i] = std::byte{!std::isnan(values[i])};
  }
  if (core::is_long_integer(dtype)) {
    finish_integers(first, count);
    return static_cast<void>(std::memcpy(to, lows + first, count * sizeof(int64_t)));
  }
  job_.kernel.interpolate(lows + first, highs + first, values, count);
  if (dtype == DType::float64) {
    return static_cast<void>(std::memcpy(to, values, count * sizeof(double)));
  }
  if (!core::is_float(dtype)) {
    std::replace_if(
        values, values + count, [](double value) { return std::isnan(value); },
        core::nearest_double(job_.extent.fill.value_or(0)));
  }
  job_.target.converter(dtype, DType::float64)(to, reinterpret_cast<std::byte*>(values), count);
}

// A double might round a 64-bit integer, so it is taken from its key. An int64 equals its key, and
// a uint64 differs in the top bit.
void Answers::finish_integers(int64_t first, int64_t count) const {
  const std::uint64_t flip = job_.x.dtype == DType::uint64 ? std::uint64_t{1} << 63 : 0;
  const auto fill = static_cast<std::uint64_t>(
      core::integer_toward(core::Toward::below, job_.extent.fill.value_or(0)));
  for (int64_t i = first; i < first + count; ++i) {
    auto value = static_cast<std::uint64_t>(lows[i]);
    if (fractions[i] > 0) value += share_of(highs[i] - value, fractions[i]);
    lows[i] = static_cast<int64_t>(std::isnan(fractions[i]) ? fill : value ^ flip);
  }
}

}  // namespace axisfold::cpu::order
