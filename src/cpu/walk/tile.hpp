#pragma once

#include <array>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {

struct TileCursor;
struct TileLayout;
struct Walk;

/// A box of the inputs, small enough for a kernel's error bounds, and ready to be read. A kernel
/// sees only a list of outputs, each with `terms()` elements, whatever the layout.
class Tile {
 public:
  Tile(const Walk& walk, const TileCursor& cursor, const core::Addresses& addresses,
       std::byte* scratch);

  [[nodiscard]] int64_t outputs() const;
  [[nodiscard]] int64_t terms() const;
  [[nodiscard]] const Arguments& arguments() const;
  /// Whether the tile holds every term of its outputs, so that no state is made of its sums.
  [[nodiscard]] bool is_lone() const;
  /// Whether this is among the operator's results.
  [[nodiscard]] bool wants(Statistic statistic) const;

  /// Runs `pass` over every element. `context` and `sums` have a lane for each output.
  void fold(const Fold& pass, Planes context, Planes sums);
  /// The same over the first few terms of each output. Returns false, having done nothing, where
  /// that would be no quicker.
  bool fold_head(const Fold& pass, Planes context, Planes sums);
  /// Writes each output's first element of x, as a float32 or a float64.
  void first(DType dtype, std::byte* to);
  /// Writes the mean that the caller gave for each output, as a double.
  void mean(std::byte* doubles) const;
  /// For a kernel that reads `Role::position`.
  [[nodiscard]] TilePositions positions() const;

  /// Of the current band.
  [[nodiscard]] Lines lines(Planes context, Planes sums) const;

 private:
  [[nodiscard]] const std::byte* source(int slot) const;
  /// Stages the inputs that need it.
  void move_to_band(int64_t index);
  void fold_bands(const Fold& pass, Planes context, Planes sums, int64_t bands);
  void fold_joined_rows(const Fold& pass, Planes context, Planes sums, int64_t bands);

  const Walk& walk_;
  const TileCursor& cursor_;
  const TileLayout& layout_;
  const core::Addresses& addresses_;
  std::byte* const scratch_;
  std::array<const std::byte*, kMaxInputs> data_;  ///< Where the loops read each input.
  const TileLayout* band_ = nullptr;
  int64_t band_index_ = -1;
  bool has_been_read_ = false;
};

}  // namespace axisfold::cpu
