#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.hpp"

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
  /// Merges states by groups, whose first axis is that of the groups, into one of `groups` groups.
  /// Group j of `states[i]` goes to `places[i][j]`, or nowhere if that is negative.
  static State gathered(std::span<const State* const> states,
                        std::span<const std::vector<std::int64_t>> places, std::int64_t groups);
  /// The statistic need not be one of the operator's own results, if the state holds it. An index
  /// or an integer extreme without a term is an error, unless `has_value` is there to be told.
  void finish(core::Statistic statistic, double correction, const MutableView& output,
              const MutableView* has_value = nullptr) const;

  /// Throws unless `dtype` holds each integer result. `finish` does so by itself.
  void check_fit(DType dtype) const;

  /// The same terms, each with a weight of 1. It can then be merged with a state that has weights.
  [[nodiscard]] State with_weights() const;
  [[nodiscard]] bool has_weights() const { return signature_.has(core::Role::weights); }

  [[nodiscard]] const core::Signature& signature() const { return signature_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The bytes of one output's state when no field is shared (see `field`).
  static std::int64_t bytes_per_output(const core::Signature& signature);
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

  State(Uninitialised /*tag*/, const core::Signature& signature, const Dims& shape);
  void check_can_take(const core::Signature& signature, const Dims& shape,
                      std::int64_t terms) const;
  void merge_groups(const State& other, std::span<const std::int64_t> places);
  void finish_real(core::Statistic statistic, double correction, const MutableView& output,
                   const MutableView* has_value = nullptr) const;
  [[nodiscard]] int first_field_after_count() const;
  void allocate(int field);
  void unshare(int field);
  [[nodiscard]] cpu::StoredStates stored() const;

  core::Signature signature_;
  Dims shape_;
  std::int64_t size_;
  std::int64_t terms_ = 0;
  const cpu::Algebra* algebra_;
  /// Null for a shared field.
  std::array<std::unique_ptr<std::byte[]>, core::kMaxStateFields> planes_;
  std::array<std::uint64_t, core::kMaxStateFields> shared_ = {};
};

}  // namespace axisfold::api
