#pragma once

#include <array>

#include "cpu/walk/tile.hpp"

namespace axisfold::cpu {

struct TileCursor;
struct TileLayout;
struct Walk;

/// The tile of a walk: of any inputs, in any layout.
class BoxTile final : public Tile {
 public:
  BoxTile(const Walk& walk, const TileCursor& cursor, const core::Addresses& addresses,
          std::byte* scratch);

  void fold(const Fold& pass, Planes context, Planes sums) override;
  bool fold_head(const Fold& pass, Planes context, Planes sums) override;
  void first(DType dtype, std::byte* to) override;
  [[nodiscard]] const std::byte* some_element() const override { return data_[0]; }
  void mean(std::byte* doubles) const override;
  [[nodiscard]] TilePositions positions() const override;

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
