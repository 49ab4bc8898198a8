#include "cpu/order/robust.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu::order {
namespace {

/// The standard deviation of a normal distribution, over its median distance from the median.
constexpr double kMadToDeviation = 1.482602218505602;

/// A run of sorted values. Every set that clipping keeps is one.
class Values {
 public:
  struct Moments {
    double mean;
    double deviation;
  };

  Values(std::span<const double> values, const int64_t* starts)
      : values_(values), starts_(starts) {}

  [[nodiscard]] int64_t size() const {
    return starts_ == nullptr ? std::ssize(values_) : starts_[values_.size()] - starts_[0];
  }
  [[nodiscard]] double operator[](int64_t rank) const {
    if (starts_ == nullptr) return values_[rank];
    return values_[std::upper_bound(starts_, starts_ + values_.size(), starts_[0] + rank) -
                   starts_ - 1];
  }
  [[nodiscard]] Values between(double low, double high) const {
    if (values_.empty() || (values_.front() >= low && values_.back() <= high)) return *this;
    const auto first = std::ranges::lower_bound(values_, low);
    return {{first, std::upper_bound(first, values_.end(), high)},
            starts_ == nullptr ? nullptr : starts_ + (first - values_.begin())};
  }

  // The rest need a value.

  [[nodiscard]] double median() const {
    return std::midpoint((*this)[(size() - 1) / 2], (*this)[size() / 2]);
  }
  [[nodiscard]] double mad() const {
    const double found = scaled_mad(1);
    return std::isinf(found) ? 8 * scaled_mad(0.125) : found;
  }
  /// Of finite values. The mean lies within one deviation of the median, so taking the sums about
  /// that cancels at most a bit.
  [[nodiscard]] Moments moments() const {
    const double peak = std::max(-values_.front(), values_.back());
    const double scale = peak > 0x1p400 ? 0x1p-600 : peak < 0x1p-400 ? 0x1p600 : 1;
    const double center = median();
    const auto [sum, squares] = sums(0, std::ssize(values_), center * scale, scale);
    const auto count = static_cast<double>(size());
    const double shift = sum / count;
    return {center + shift / scale,
            std::sqrt(std::max(squares / count - shift * shift, 0.0)) / scale};
  }

 private:
  /// The distances rise on both sides of the middle, so a search finds how many of the nearest half
  /// lie below it. Each is taken from the nearer middle value, so the median is never rounded.
  [[nodiscard]] double scaled_mad(double scale) const {
    const auto at = [&](int64_t rank) { return (*this)[rank] * scale; };
    const int64_t upper = size() / 2;
    const int64_t lower = size() - upper;
    const double low = at(lower - 1);
    const double high = at(upper);
    if (std::isinf(low) || std::isinf(high)) return kNan;
    const auto below = [&](int64_t i) { return low - at(lower - 1 - i); };
    const auto above = [&](int64_t i) { return at(lower + i) - high; };
    int64_t from_below = lower - upper;
    for (int64_t most = lower; from_below < most;) {
      const int64_t middle = (from_below + most) / 2;
      const bool is_nearer = below(middle) < above(lower - middle - 1);
      from_below = is_nearer ? middle + 1 : from_below;
      most = is_nearer ? most : middle;
    }
    const int64_t from_above = lower - from_below;
    const double farthest = std::max(from_below > 0 ? below(from_below - 1) : 0,
                                     from_above > 0 ? above(from_above - 1) : 0);
    if (lower > upper) return farthest;
    constexpr double kNone = std::numeric_limits<double>::infinity();
    const double next = std::min(from_below < lower ? below(from_below) : kNone,
                                 from_above < upper ? above(from_above) : kNone);
    return (farthest + next + (high - low)) / 2;
  }

  /// Of the deviations and their squares, by halves, so that the error grows with a logarithm.
  [[nodiscard]] std::array<double, 2> sums(int64_t first, int64_t end, double center,
                                           double scale) const {
    constexpr int64_t kLongestChain = 64;
    if (end - first > kLongestChain) {
      const auto left = sums(first, (first + end) / 2, center, scale);
      const auto right = sums((first + end) / 2, end, center, scale);
      return {left[0] + right[0], left[1] + right[1]};
    }
    std::array<double, 2> found{};
    for (int64_t i = first; i < end; ++i) {
      const double gap = values_[i] * scale - center;
      const double all =
          starts_ == nullptr ? gap : gap * static_cast<double>(starts_[i + 1] - starts_[i]);
      found[0] += all;
      found[1] += all * gap;
    }
    return found;
  }

  std::span<const double> values_;
  const int64_t* starts_;
};

/// Returns the origin from which the values count. That of 64-bit integers is their middle one, so
/// that a large offset rounds nothing.
double decode(const Job& job, std::span<const int64_t> keys, double* values) {
  if (!core::is_long_integer(job.staged_dtype)) {
    const bool is_narrow = job.key_bytes == 4;
    std::ranges::transform(keys, values, [is_narrow](int64_t key) -> double {
      const int64_t bits = key ^ (key >> 63 & (is_narrow ? INT32_MAX : INT64_MAX));
      if (is_narrow) return std::bit_cast<float>(static_cast<std::int32_t>(bits));
      return std::bit_cast<double>(bits);
    });
    return -0.0;  // Adding this changes nothing, not even a -0.
  }
  const int64_t middle = keys.empty() ? 0 : keys[keys.size() / 2];
  std::ranges::transform(keys, values, [middle](int64_t key) {
    const std::uint64_t gap = static_cast<std::uint64_t>(key) - static_cast<std::uint64_t>(middle);
    return key < middle ? -static_cast<double>(-gap) : static_cast<double>(gap);
  });
  if (job.staged_dtype == DType::int64) return static_cast<double>(middle);
  return static_cast<double>(static_cast<std::uint64_t>(middle ^ INT64_MIN));
}

/// The mean, the median, the deviation and the limits. Returns the count.
int64_t clip(const Values& all, const Clipping& clipping, std::array<double, 5>& found) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  const Values finite = all.between(-kLargest, kLargest);
  auto& [mean, median, deviation, low, high] = found;
  Values kept = finite;
  Values::Moments moments{};
  int64_t moments_of = -1;  // The size of the set that those are of, if it was the last.
  for (int64_t round = 0; kept.size() > 0 && round < clipping.max_iters.value_or(INT64_MAX);
       ++round) {
    const bool is_robust = clipping.spread == Spread::mad_std;
    if (!is_robust) moments = kept.moments();
    const double spread = is_robust ? kMadToDeviation * kept.mad() : moments.deviation;
    const auto reach = [spread](double sigma) {
      return sigma == 0 || std::isinf(sigma) ? sigma : sigma * spread;
    };
    low = kept.median() - reach(clipping.sigma_lower);
    high = kept.median() + reach(clipping.sigma_upper);
    const int64_t before = kept.size();
    kept = kept.between(low, high);
    if (kept.size() < before) continue;
    if (!is_robust) moments_of = before;
    break;
  }
  if (std::isnan(low)) return 0;
  // As in astropy, the last limits decide, even if they take back what an earlier round clipped.
  kept = finite.between(low, high);
  if (kept.size() == 0) return 0;
  if (kept.size() != moments_of) moments = kept.moments();
  mean = moments.mean;
  median = kept.median();
  deviation = moments.deviation;
  return kept.size();
}

}  // namespace

void summarize(const Job& job, std::span<const int64_t> keys, const int64_t* starts, double* values,
               const Results& results, int64_t at) {
  const double origin = decode(job, keys, values);
  const Values all({values, keys.size()}, starts);
  if (job.finds(Statistic::distance)) {
    results.plane()[at] = keys.empty() ? kNan : all.mad();
    return;
  }
  std::array<double, 5> found{kNan, kNan, kNan, kNan, kNan};
  results.plane<int64_t>()[at] = clip(all, job.arguments.clipping, found);
  for (int i = 1; i < job.row.results.size(); ++i) {
    const bool is_spread = job.row.results[i] == Statistic::deviation;
    results.plane(i)[at] = is_spread ? found.at(i - 1) : found.at(i - 1) + origin;
  }
}

}  // namespace axisfold::cpu::order
