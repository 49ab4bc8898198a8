#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/problem.hpp"

namespace axisfold::cpu {
struct Algebra;
struct StoredStates;
}  // namespace axisfold::cpu

namespace axisfold::api {

/// What an operator knows of each output before it is finished. It is the one form that `Moments`,
/// Dask and SyncBatchNorm's ranks merge. Every step runs on all threads, and one that throws leaves
/// the state as it was.
class State {
 public:
  /// Counts are doubles, and exact up to this.
  static constexpr std::int64_t kMaxTerms = std::int64_t{1} << 53;

  /// The state of the problem's input. The problem's destination is a state.
  explicit State(const core::Problem& problem);
  /// The state of no terms.
  State(const core::Signature& signature, const Dims& shape);
  State(const State& other);
  State(State&& other) noexcept = default;
  State& operator=(const State& other) = delete;
  State& operator=(State&& other) noexcept = default;
  ~State() = default;

  /// Takes in more input. With few terms, that needs no second state.
  void update(const core::Problem& problem);
  /// `other` may be this state.
  void merge(const State& other);
  /// The statistic need not be one of the operator's own results, if the state holds it.
  void finish(core::Statistic statistic, double correction, const MutableView& output) const;

  /// The same terms, each with a weight of 1. It can then be merged with a state that has weights.
  [[nodiscard]] State with_weights() const;
  [[nodiscard]] bool has_weights() const { return signature_.has(core::Role::weights); }

  [[nodiscard]] const core::Signature& signature() const { return signature_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The bytes of one output's state when no field is shared (see `field`).
  [[nodiscard]] std::int64_t full_bytes_per_output() const;
  /// The terms that each output has been offered, whether or not they were selected.
  [[nodiscard]] std::int64_t terms() const { return terms_; }

  // For storing and restoring. The fields are those of the kernel's algebra, in row-major order.

  [[nodiscard]] int fields() const;
  /// Empty for a *shared* field, whose one value serves every output. The count is shared, and
  /// equal to `terms()`, until a term may have been left out.
  [[nodiscard]] std::span<std::byte> field(int index) const;
  /// From now on, each output has its own count.
  void keep_counts();
  void set_terms(std::int64_t terms) { terms_ = terms; }

  /// Shares each field, apart from the count, that is the same for all outputs. A sum of narrow
  /// floats then often takes 8 bytes, not 18.
  void shrink();
  /// Undoes `shrink`. Taking in more data does so by itself.
  void expand();

 private:
  struct Uninitialised {};
  static constexpr int kMaxFields = 10;

  State(Uninitialised /*tag*/, const core::Signature& signature, const Dims& shape);
  void check_can_take(const core::Signature& signature, const Dims& shape,
                      std::int64_t terms) const;
  void finish_real(core::Statistic statistic, double correction, const MutableView& output) const;
  [[nodiscard]] int first_field_after_count() const;
  void allocate(int field);
  void unshare(int field);
  [[nodiscard]] cpu::StoredStates stored() const;

  core::Signature signature_;
  Dims shape_;
  std::int64_t size_;
  std::int64_t terms_ = 0;
  const cpu::Algebra* algebra_;
  std::array<std::unique_ptr<std::byte[]>, kMaxFields> planes_;  ///< Null for a shared field.
  std::array<std::uint64_t, kMaxFields> shared_ = {};
};

}  // namespace axisfold::api
