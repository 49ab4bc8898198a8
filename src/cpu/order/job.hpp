#pragma once

// A *line* is the elements at one index of the kept axes. It is one slice, or with groups, one for
// each.

#include <limits>
#include <span>

#include "core/backend.hpp"
#include "cpu/order/kernels.hpp"
#include "cpu/order/region.hpp"
#include "cpu/order/tuning.hpp"
#include "cpu/target.hpp"

namespace axisfold::cpu::order {

inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Buffers for some staged terms.
struct Staged {
  std::byte* elements;
  std::byte* mask;   ///< It also leaves out what weighs 0. Null if there is nothing to leave out.
  double* weights;   ///< Null without any.
  std::byte* spare;  ///< For what must be converted.
};

/// How one of the caller's tensors is stored.
struct Tensor {
  int slot = -1;   ///< Among the problem's addresses, or -1 if it is absent.
  int column = 0;  ///< Among the strides of an axis.
  DType dtype = {};
  std::endian byte_order = std::endian::native;
  int64_t start = 0;           ///< From its address to where the walk starts.
  int64_t leading_stride = 0;  ///< From one level or bin to the next.

  explicit operator bool() const { return slot >= 0; }
};

/// What every route needs of a problem, apart from its addresses.
struct Setup {
  /// The axes, the levels and the edges are kept in `arena`.
  Setup(const core::Problem& problem, core::Arena& arena, const Tuning& table);

  [[nodiscard]] bool finds(Statistic statistic) const { return row.results[0] == statistic; }
  [[nodiscard]] bool has_mask() const { return where || weights; }
  /// The slices of a line.
  [[nodiscard]] int64_t slices_per_line() const { return codes ? groups.size : 1; }

  const Tuning& tuning;
  const Target& target = active_target();
  const core::Operator& row;
  core::Extent extent;                   ///< Its sides follow `reduced`.
  const core::Sequence* const sequence;  ///< The request's, which must outlive the plan.
  core::Order arguments;
  const int64_t levels;
  const bool inverts_where;
  Tensor x, where, weights, codes, has_value;
  std::array<Tensor, kMaxResults> outputs;
  DType staged_dtype;  ///< The route that counts sets it to `counted_dtype`.
  const int64_t key_bytes;
  const Kernel kernel;
  int64_t line_count;
  int64_t term_count;  ///< In a line.
  std::span<const core::Axis> kept;
  /// They keep their order and direction where that matters, and are otherwise fused.
  std::span<const core::Axis> reduced;
  core::Axis groups{};
  int64_t prefetch_bytes;

 private:
  void lay_out(const core::Problem& problem, core::Arena& arena);
};

/// One run of a plan: the way into its tensors.
class Job : public Setup {
 public:
  Job(const Setup& setup, const core::Addresses& addresses);

  [[nodiscard]] Staged make_staged(int64_t count, core::Arena& arena) const;
  /// The same buffers from an element on.
  [[nodiscard]] Staged from(const Staged& staged, int64_t first) const {
    return {staged.elements + first * key_bytes, has_mask() ? staged.mask + first : nullptr,
            weights ? staged.weights + first : nullptr, staged.spare};
  }
  /// Room for `count` keys and their slack, in whole vectors.
  [[nodiscard]] int64_t padded(int64_t count) const;
  /// How many lines are interleaved in memory, so that reading one would read them all.
  [[nodiscard]] int64_t interleaved_lines() const;

  void read(const Region& region, const Staged& to) const;
  /// `spare` has room for the region in the tensor's dtype, if that is not `dtype`.
  void read(const Tensor& tensor, const Region& region, DType dtype, std::byte* to,
            std::byte* spare) const;
  /// It may overwrite `from`, in which any levels or bins are `leading_step` apart.
  void write(const Tensor& tensor, const Region& region, DType dtype, std::byte* from,
             std::byte* spare, int64_t leading_step = 0) const;

  [[nodiscard]] TermCounts encode(const Staged& staged, int64_t count) const {
    return kernel.encode(staged.elements, staged.mask, count);
  }
  [[nodiscard]] int64_t key_at(const std::byte* keys, int64_t index) const {
    return key_bytes == 4 ? reinterpret_cast<const std::int32_t*>(keys)[index]
                          : reinterpret_cast<const int64_t*>(keys)[index];
  }
  /// Calls `use` with a value of the keys' type.
  template <class Use>
  void with_key_type(const Use& use) const {
    key_bytes == 4 ? use(std::int32_t{}) : use(std::int64_t{});
  }
  [[nodiscard]] int64_t greatest_key() const {
    return std::numeric_limits<int64_t>::max() >> (64 - 8 * key_bytes);
  }
  [[nodiscard]] bool has_answer(TermCounts counts) const {
    return counts.numbers > 0 && (counts.nans == 0 || row.skips_nan);
  }
  [[nodiscard]] core::QuantilePosition position_of(int64_t level, int64_t numbers) const {
    return core::quantile_position(arguments.q[level], numbers, arguments.method);
  }
  [[nodiscard]] RankRule rank_rule() const;

  const std::uint64_t seed;  ///< Differs from run to run, so no input is always slow.

 private:
  /// With no change of dtype or byte order.
  void copy(Transfer::Direction direction, const Tensor& tensor, const Region& region,
            std::byte* buffer, int64_t leading_step) const;
  [[nodiscard]] std::byte* start_of(const Tensor& tensor, const Region& region) const {
    return addresses_[tensor.slot] + (tensor.start + region.offset[tensor.column]);
  }

  const core::Addresses& addresses_;
};

/// Calls `use` with a value of the signed integer type of 1, 2, 4 or 8 bytes.
template <class Use>
void with_integer_of(int64_t bytes, const Use& use) {
  if (bytes == 8) return use(std::int64_t{});
  if (bytes == 4) return use(std::int32_t{});
  bytes == 2 ? use(std::int16_t{}) : use(std::int8_t{});
}

}  // namespace axisfold::cpu::order
