#pragma once

// The checks that the aclnn calls share. An operator states its own rules in these terms, and the
// result is a `Call` together with the origin of each of its tensors.

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "cann/aclnn/arguments.hpp"
#include "cann/call.hpp"

namespace axisfold::cann {

enum class Role { input, updated, output };

/// A tensor argument, under the name that the prototype gives it.
struct TensorArgument {
  const char* name;
  const aclTensor* handle;
  Role role;
};

inline TensorArgument input(const char* name, const aclTensor* handle) {
  return {name, handle, Role::input};
}

inline TensorArgument updated(const char* name, const aclTensor* handle) {
  return {name, handle, Role::updated};
}

inline TensorArgument output(const char* name, const aclTensor* handle) {
  return {name, handle, Role::output};
}

/// A tensor argument whose view is known to lie within its storage.
struct Operand {
  const char* name;
  Role role;
  TensorLayout layout;
  void* storage;
  Dims strides;        ///< As given, or row-major.
  std::int64_t reach;  ///< Elements from the storage's start to the view's end; 0 if it is empty.
};

enum class Duplicates { refuse, merge };

/// What a reduction's output must look like. A result of one element may always be [] or [1].
enum class ShapeCheck {
  exact,
  exact_if_axes_given,  ///< With a null or empty `dim`, any shape of one element will do.
  loose,                ///< Any shape of one element will do; for empty input, any shape at all.
};

/// How an operator reads `dim` and `keepdim`.
struct AxisRules {
  Duplicates duplicates;
  ShapeCheck shape_check;
  bool limit_rank_after_merging = false;
};

using DataTypes = std::span<const aclDataType>;

struct Request {
  /// Refuses null handles first, then stale ones and views that are not sound.
  Request(Operator op, std::initializer_list<TensorArgument> arguments);

  /// Refuses the operands at these places unless their dtype is one of `allowed`.
  void allow_dtypes(std::initializer_list<int> places, DataTypes allowed) const;
  /// Refuses the operands at these places unless they have the dtype of the first.
  void require_same_dtype(std::initializer_list<int> places) const;
  void require_shape(int place, const Dims& shape) const;
  void refuse_private_formats() const;

  /// Fills in the call's tensors as they were given. Dtypes must have been checked.
  void take_tensors();
  /// The same for a reduction of the first operand over `dim`, which may be null. Checks the axes
  /// and the outputs' shapes, and brings them to the form that `Call` promises.
  void take_reduction(DimHandle dim, bool keepdim, const AxisRules& rules);

  /// In argument order, in which inputs come first.
  std::vector<Operand> operands;
  /// Its addresses are filled in for each run.
  Call call;
  std::uint64_t least_workspace = 0;
};

/// Refuses the argument `name` unless `dtype` is one of `allowed`, and gives the engine's type.
DType checked_dtype(const char* name, aclDataType dtype, DataTypes allowed);

}  // namespace axisfold::cann
