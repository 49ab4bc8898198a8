#include "cpu/order/bins.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <type_traits>

#include "core/bounds.hpp"

namespace axisfold::cpu::order {
namespace {

/// The least T that is at least `edge`, or with `is_past`, above it.
template <class T>
std::optional<T> threshold_of(const Bound& edge, bool is_past) {
  using Limits = std::numeric_limits<T>;
  const core::Toward side = is_past ? core::Toward::below : core::Toward::above;
  if constexpr (std::is_integral_v<T>) {
    const core::Int128 least = core::integer_toward(side, edge) + (is_past ? 1 : 0);
    if (least > Limits::max()) return std::nullopt;
    return static_cast<T>(std::max<core::Int128>(least, Limits::min()));
  } else {
    const double exact = core::double_toward(side, edge);
    if (is_past && exact == Limits::infinity()) return std::nullopt;
    const auto near = static_cast<T>(exact);
    const bool is_enough = is_past ? near > exact : near >= exact;
    return is_enough ? near : std::nextafter(near, Limits::infinity());
  }
}

/// An element's slot is the number of thresholds that it reaches.
template <class T>
class BinsOf final : public Bins {
 public:
  BinsOf(std::span<const Bound> edges, core::Arena& arena)
      : thresholds_(arena.take<T>(std::ssize(edges))) {
    for (const Bound& edge : edges) {
      if (const auto least = threshold_of<T>(edge, &edge == &edges.back())) {
        thresholds_[count_++] = *least;
      }
    }
    if (count_ < 2) return;
    const double start = core::nearest_double(edges.front());
    guess_.scale =
        static_cast<double>(edges.size() - 1) / (core::nearest_double(edges.back()) - start);
    guess_.shift = 0.5 - start * guess_.scale;
    guess_.last = static_cast<double>(count_ - 1);
    // The guess never falls as an element rises, so if it hits every threshold, it is the nearest
    // one below or above any element.
    is_even_ = std::isfinite(guess_.shift) && guess_.scale > 0;
    for (int64_t i = 0; is_even_ && i < count_; ++i) is_even_ = guess_(thresholds_[i]) == i;
  }

  void find(const std::byte* bytes, int64_t count, int64_t* slots) const override {
    const auto* const elements = reinterpret_cast<const T*>(bytes);
    const T* const thresholds = thresholds_;
    if (is_even_) {
      const Guess guess = guess_;
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) {
        const int64_t nearest = guess(elements[i]);
        slots[i] = nearest + (elements[i] >= thresholds[nearest] ? 1 : 0);
      }
      return;
    }
    // All elements take each step of a binary search together, so no step waits for another.
    std::fill_n(slots, count, 0);
    for (int64_t left = count_ + 1; left > 1; left -= left / 2) {
      for (int64_t i = 0, half = left / 2; i < count; ++i) {
        slots[i] += half & -int64_t{elements[i] >= thresholds[slots[i] + half - 1]};
      }
    }
  }

 private:
  /// The index of the threshold nearest to an element, if the bins are even.
  struct Guess {
    double scale = 0;
    double shift = 0;
    double first = 0;  ///< Always 0. Given a literal, the compiler would clamp by a branch.
    double last = 0;

    int64_t operator()(T element) const {
      const double index = static_cast<double>(element) * scale + shift;
      return static_cast<int64_t>(std::min(last, std::max(first, index)));  // NaN gives 0.
    }
  };

  T* const thresholds_;
  int64_t count_ = 0;
  Guess guess_;
  bool is_even_ = false;
};

}  // namespace

const Bins& Bins::make(const Job& job, core::Arena& arena) {
  const std::span edges = job.arguments.edges;
  if (job.staged_dtype == DType::float32) return arena.make<BinsOf<float>>(edges, arena);
  if (job.staged_dtype == DType::float64) return arena.make<BinsOf<double>>(edges, arena);
  if (job.staged_dtype == DType::int64) return arena.make<BinsOf<std::int64_t>>(edges, arena);
  return arena.make<BinsOf<std::uint64_t>>(edges, arena);
}

}  // namespace axisfold::cpu::order
