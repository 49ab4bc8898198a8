#pragma once

#include <array>
#include <optional>

#include "cpu/scratch.hpp"
#include "cpu/transfer.hpp"

namespace axisfold::cpu {

/// A box of the input, small enough for an operator's bounds, that moves over the whole tensor.
/// An operator sees only a list of outputs, each with `terms()` elements, whatever the layout.
class Tile {
 public:
  Tile(const Job& job, const plan::Plan& plan, const Scratch& scratch);

  // For operators.

  [[nodiscard]] int64_t outputs() const { return outputs_; }
  [[nodiscard]] int64_t terms() const { return terms_; }
  [[nodiscard]] const Arguments& arguments() const { return job_.arguments; }
  /// Whether nothing but the first result is made from this tile's sums: no second, and no state.
  [[nodiscard]] bool needs_only_first_result() const {
    return !keeps_states(job_, plan_) && job_.outputs[1] == nullptr;
  }
  /// Runs `pass` over every element. `context` and `sums` have a lane for each output.
  void fold(const Fold& pass, Planes context, Planes sums) const;
  /// Writes each output's first element, as a float32 or a float64.
  void first(DType dtype, std::byte* to);
  /// Writes each output's value of the job's parameter, as a double.
  void parameter(std::byte* doubles) const;

  // For the driver.

  void move_to(int64_t output_tile, int64_t term_tile);
  /// Makes the tile's elements readable: stages them, if the plan says so.
  void load();
  /// Writes a lone tile's first result without `scan`, if it has few terms and the operator can.
  [[nodiscard]] bool reduce_in_registers(std::byte* to) const;
  /// What makes an output's results from a lone tile. `store` takes lanes of its dtype.
  [[nodiscard]] const Finisher& finisher(int output) const;
  /// Where an output's lanes can be written as they are, or null if they need `store`.
  [[nodiscard]] std::byte* place_of(int output) const;
  /// Converts a lane for each output and stores it, `shift` bytes into an output tensor.
  void store(int output, const std::byte* lanes, int64_t shift = 0) const;

 private:
  void lay_out();
  void list_lines();
  void map_wide_lanes();
  void choose_visits();
  void deal_rows();
  void set_up(Transfer& transfer, int operand, bool whole_tile) const;
  [[nodiscard]] Lines lines(Planes context, Planes sums) const;
  void fold_wide_rows(const Fold& pass, Lines lines) const;

  const Job& job_;
  const plan::Plan& plan_;
  const Scratch& scratch_;
  const Target& target_;
  const int rank_;

  core::PerOperand offset_;
  std::array<const std::byte*, 2> input_;
  int64_t prefetch_;
  mutable bool has_been_read_;
  int64_t next_tile_ = 0;  ///< Bytes from a tile to the one that is usually read after it.

  // Everything below depends on the extents alone, and changes only at a ragged edge.
  std::array<int64_t, kMaxRank> extent_;
  std::array<int, kMaxRank> order_;  ///< The axes as the loops see them, outermost first.
  std::array<int64_t, kMaxRank> element_step_;  ///< In a staged tile.
  std::array<int64_t, kMaxRank> output_step_;   ///< In a plane.
  std::array<int64_t, kMaxRank> stride_;        ///< In bytes, where the loops read.
  int64_t outputs_;
  int64_t terms_;
  int64_t line_length_;
  int64_t line_outputs_;
  int64_t line_rows_;
  int64_t rows_per_visit_;
  int64_t next_visit_;  ///< Bytes to prefetch ahead in a tile that is read in place.
  bool neighbours_ = false;
  bool is_compact_;          ///< The tile fills much of the memory that it spans.
  int64_t leftover_length_;  ///< Of the rows that are too few for a last wide row.
  int64_t leftover_start_;
  std::span<const int64_t> kept_;
  std::span<const int64_t> reduced_;
  std::span<const int64_t> leftover_;
  std::optional<DType> first_dtype_;  ///< What `first_` is set up for.
  Transfer first_;
  std::array<Transfer, core::kMaxOperands> transfer_;
};

}  // namespace axisfold::cpu
