#pragma once

#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// A box of the inputs, small enough for a kernel's error bounds, and ready to be read. A kernel
/// sees only a list of outputs, each with `terms()` elements, whatever the layout.
class Tile {
 public:
  [[nodiscard]] int64_t outputs() const { return facts_.outputs; }
  [[nodiscard]] int64_t terms() const { return facts_.terms; }
  [[nodiscard]] const Arguments& arguments() const { return facts_.arguments; }
  /// Whether the tile holds every term of its outputs, so that no state is made of its sums.
  [[nodiscard]] bool is_lone() const { return facts_.is_lone; }
  /// Whether this is among the operator's results.
  [[nodiscard]] bool wants(Statistic statistic) const { return facts_.statistics.has(statistic); }

  /// Runs `pass` over every element. `context` and `sums` have a lane for each output.
  virtual void fold(const Fold& pass, Planes context, Planes sums) = 0;
  /// The same over the first few terms of each output. Returns false, having done nothing, where
  /// that would be no quicker.
  virtual bool fold_head(const Fold& pass, Planes context, Planes sums) = 0;
  /// Writes each output's first element of x, as a float32 or a float64.
  virtual void first(DType dtype, std::byte* to) = 0;
  /// One element of x, as the folds read it. It may be unaligned, and need not be selected.
  [[nodiscard]] virtual const std::byte* some_element() const = 0;
  /// Writes the mean that the caller gave for each output, as a double.
  virtual void mean(std::byte* doubles) const = 0;
  /// For a kernel that reads `Role::position`.
  [[nodiscard]] virtual TilePositions positions() const = 0;

 protected:
  struct Facts {
    int64_t outputs;
    int64_t terms;
    const Arguments& arguments;
    const core::Results& statistics;
    bool is_lone;
  };

  explicit Tile(const Facts& facts) : facts_(facts) {}
  ~Tile() = default;

 private:
  const Facts facts_;
};

}  // namespace axisfold::cpu
