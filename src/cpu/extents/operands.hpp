#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <vector>

#include "core/problem.hpp"
#include "core/sequence.hpp"

namespace axisfold::cpu {

/// The tensors of a call with an extent. These number the operands of its fused axes.
enum Operand : int {
  kX,
  kLow,
  kHigh,
  kWhere,
  kWeights,
  kCodes,
  kOutput,  ///< For a state, its strides count outputs and not bytes.
  kHasValue,
  kPosition,  ///< An element's index into x. No tensor holds it.
  kOperands,
  /// An extent that moves has no codes. In their place it has a line's place in a `Carry`.
  kLine = kCodes,
  kPartner = kLow,  ///< No row takes both.
};
static_assert(kOperands == core::kMaxOperands);

/// The layout of a problem that has an extent and a single result. It refers to none of its views.
struct Operands {
  struct Tensor {
    int slot = -1;  ///< Among the problem's addresses, or -1 if it is absent.
    DType dtype = {};
    std::endian byte_order = std::endian::native;
  };

  explicit Operands(const core::Problem& problem);

  [[nodiscard]] bool has(Operand operand) const { return tensors[operand].slot >= 0; }
  /// Whether the loops can read or write its elements as `dtype`, with no conversion.
  [[nodiscard]] bool is_stored_as(Operand operand, DType dtype) const {
    return tensors[operand].dtype == dtype && tensors[operand].byte_order == std::endian::native;
  }
  /// Null for an absent tensor.
  [[nodiscard]] std::byte* address(Operand operand, const core::Addresses& addresses) const {
    return has(operand) ? addresses[tensors[operand].slot] : nullptr;
  }

  core::Signature signature;
  bool may_not_fit;
  const core::Sequence* sequence;  ///< The request's, which must outlive the plan.
  std::array<Tensor, kOperands> tensors;
  core::Fused kept;  ///< Its offsets also hold the start of a reversed prefix, and of a placement.
  core::Fused reduced;  ///< Only for groups.
  /// The axis of the groups, or the one along which the extent moves, in its own direction.
  core::Axis along{};
  /// All axes of a window that has several, in their rising order.
  std::vector<core::Axis> sides;
};

}  // namespace axisfold::cpu
