#pragma once

#include <array>
#include <bit>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// How one of the caller's tensors meets a kernel.
struct Binding {
  int slot;  ///< Among the problem's operands, or `kAbsentSlot` for a mask that is all true.
  DType dtype;
  std::endian byte_order;
  DType lanes;  ///< What the kernel reads or writes. Equal to `dtype` where the bits can pass.

  /// The dtype in which a kernel sees elements of `dtype`. A kernel that asks for integers takes
  /// the raw bits of any dtype of the same size, with no conversion.
  static DType lanes_for(DType dtype, DType wanted) {
    return core::is_integer(wanted) && size_of(dtype) == size_of(wanted) ? dtype : wanted;
  }
  template <class AnyView>
  static Binding of(int slot, const AnyView& view, DType wanted) {
    const DType dtype = core::real_part(view.dtype());
    return {slot, dtype, view.byte_order(), lanes_for(dtype, wanted)};
  }

  [[nodiscard]] bool converts() const {
    return dtype != lanes || byte_order != std::endian::native;
  }
};

struct Bindings {
  int input_count;
  std::array<Binding, kMaxInputs> inputs;  ///< Those of the kernel, and then those of its screens.
  int position_input = -1;                 ///< Which of them is the position, if any.
  Binding mean_per_output;                 ///< If the kernel reads one.
  int result_count = 0;
  std::array<Binding, kMaxResults> results;
  int state_slot = -1;  ///< Of a stored state, which takes the place of the results.
};

}  // namespace axisfold::cpu
