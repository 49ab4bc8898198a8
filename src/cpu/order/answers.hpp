#pragma once

#include <array>

#include "cpu/order/job.hpp"

namespace axisfold::cpu::order {

/// The results of some outputs, until they are written. Quantiles have the output's dtype, counts
/// are int64, and the rest are doubles.
class Results {
 public:
  /// For so many results of each kind, with all levels counted.
  Results(const Job& job, int64_t capacity, core::Arena& arena);

  template <class T = double>
  [[nodiscard]] T* plane(int result = 0) const {
    return reinterpret_cast<T*>(planes_[result]);
  }
  /// Null unless the call has that output.
  [[nodiscard]] std::byte* has_value() const { return has_value_; }
  /// The levels are `pitch` apart.
  void write(const Region& region, int64_t pitch) const;

 private:
  [[nodiscard]] DType dtype_of(int result) const;

  const Job& job_;
  std::array<std::byte*, kMaxResults> planes_{};
  std::byte* has_value_ = nullptr;
  std::byte* spare_ = nullptr;
};

/// Makes results of the neighbours of quantiles. Each thread has its own.
class Answers final : public Neighbours {
 public:
  Answers(const Job& job, int64_t entries, const Results& results, core::Arena& arena);

  void set(int64_t entry, int64_t low, int64_t high, double fraction) const {
    lows[entry] = low;
    highs[entry] = high;
    fractions[entry] = fraction;
  }
  void set_short(int64_t entry) const { set(entry, 0, 0, kNan); }
  /// It may also change the entries up to the next multiple of a vector.
  void finish(int64_t first, int64_t count, int64_t at) const override;

 private:
  void finish_integers(int64_t first, int64_t count) const;

  const Job& job_;
  const Results& results_;
};

}  // namespace axisfold::cpu::order
