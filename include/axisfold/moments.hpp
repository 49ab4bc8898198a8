#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

struct MomentsOptions {
  Axes axes = {};         ///< The axes of each chunk that are reduced.
  bool skip_nan = false;  ///< Whether NaN is left out, with a count for each output.
};

/// Which elements of a chunk count, and how much. Both are as in `Options`.
struct Selection {
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;
};

/// The count, mean and spread of data that arrives in chunks, for each output. Chunks may differ in
/// dtype and along the reduced axes, and states may be merged in any grouping. A call that throws
/// leaves the state as it was.
class AXISFOLD_API Moments {
 public:
  explicit Moments(const MomentsOptions& options = {});
  Moments(const Moments& other);
  Moments& operator=(const Moments& other);
  Moments(Moments&& other) noexcept;
  Moments& operator=(Moments&& other) noexcept;
  ~Moments();

  /// Takes in a chunk. The first one fixes `shape()`. One of shape (0,) is ignored.
  Moments& update(const View& chunk);
  /// Chunks with and without weights may be mixed: the elements of the latter weigh 1.
  Moments& update(const View& chunk, const Selection& selection);
  /// Takes in all that `other` has seen. It has the same `shape()` and `skip_nan`, and any axes.
  Moments& merge(const Moments& other);

  [[nodiscard]] const MomentsOptions& options() const noexcept { return options_; }
  /// The sizes of the kept axes. It has none until data has arrived.
  [[nodiscard]] Dims shape() const;

  // Each output has `shape()`. The counts are int64, and the others have any float dtype.
  void count(const MutableView& output) const;
  /// The sum of the weights, as float64.
  void weight(const MutableView& output) const;
  void mean(const MutableView& output) const;
  void var(const MutableView& output, double correction = 0) const;
  void std(const MutableView& output, double correction = 0) const;

  /// The whole state, in a portable format that every later release reads.
  [[nodiscard]] std::vector<std::byte> to_bytes() const;
  static Moments from_bytes(std::span<const std::byte> bytes);

 private:
  struct State;

  MomentsOptions options_;
  std::unique_ptr<State> state_;  ///< Null until data has arrived.
};

}  // namespace axisfold
