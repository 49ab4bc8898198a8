#pragma once

// A reduction on its way to a back end: a `Request` is what the caller asked for, and a `Problem`
// is a request that has been checked. Neither knows a device.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "axisfold/bound.hpp"
#include "axisfold/view.hpp"
#include "core/dtype_kinds.hpp"
#include "core/fuse.hpp"
#include "core/operators.hpp"

namespace axisfold::core {

/// The part that an input plays. All but x may be absent, and broadcast to the shape of x.
enum class Role : std::uint8_t {
  x,
  partner,
  other_part,  ///< Where x holds parts of complex numbers: the remaining part of each.
  mean,
  low,
  high,
  where,
  weights,
  position,  ///< A term's row-major index into the reduced axes. No tensor holds it.
};
inline constexpr std::array<std::string_view, 8> kRoleNames{
    "x", "partner", "other part", "mean", "low", "high", "where", "weights"};
/// Those that a tensor can play.
inline constexpr int kRoles = kRoleNames.size();
/// No row of the operator table takes more of the roles at once.
inline constexpr int kMaxInputs = 5;
/// The slot of an absent role. No row has so many operands, so its strides are all 0.
inline constexpr int kAbsentSlot = kMaxOperands - 1;

/// Roles are filled by name, so that a new role cannot shift the others.
template <class T>
struct PerRole : std::array<T, kRoles> {
  PerRole() : std::array<T, kRoles>{} {}
  PerRole(T x) : std::array<T, kRoles>{std::move(x)} {}

  [[nodiscard]] PerRole with(Role role, T value) const {
    PerRole more = *this;
    more[role] = value;
    return more;
  }
  using std::array<T, kRoles>::operator[];
  T& operator[](Role role) { return (*this)[static_cast<std::size_t>(role)]; }
  const T& operator[](Role role) const { return (*this)[static_cast<std::size_t>(role)]; }
};

using Inputs = PerRole<const View*>;

/// The operands of one call. Absent ones are null.
struct Tensors {
  Inputs inputs = {};
  std::array<const MutableView*, kMaxResults> outputs = {};
};

/// The arguments that are single numbers.
struct Scalars {
  double correction = 0;
  std::optional<Bound> low = std::nullopt;
  std::optional<Bound> high = std::nullopt;
  std::optional<Bound> initial = std::nullopt;
  std::int64_t min_count = 0;
  double ord = 2;
  double eps = 0;
};

/// Where x lies in a larger tensor, into which indices are to point.
struct Placement {
  Dims whole;  ///< That tensor's shape.
  Dims start;
};

/// Where the work of a problem ends.
enum class Destination : std::uint8_t {
  outputs,  ///< The results are written, one to each output.
  state,    ///< The unfinished state is kept, in the row-major order of the outputs.
  nowhere,  ///< The problem is only described.
};

struct Request {
  Op op;
  Tensors tensors;
  AxisMask reduced;
  bool keepdims = false;
  Scalars scalars = {};
  Destination destination = Destination::outputs;
  /// Without outputs: the dtype that the first result will have, if not the default.
  std::optional<DType> result = std::nullopt;
  const Placement* placement = nullptr;
  /// The last axis of x holds the two parts of complex numbers.
  bool has_parts = false;

  [[nodiscard]] const View& x() const { return *tensors.inputs[Role::x]; }
  /// The dtype that the results follow: that of x, unless weights or a `min_count` make real
  /// numbers of integers.
  [[nodiscard]] DType term_dtype() const;
  /// The operator's rule, but the modulus for a norm other than the Euclidean.
  [[nodiscard]] ComplexRule complex_rule() const;
  /// The axis of x that an input's first axis lies along. Shapes are aligned at their ends, as in
  /// NumPy, but weights of one axis lie along a single reduced axis of their size.
  [[nodiscard]] int first_axis_of(Role role) const;
};

/// All that a back end needs to choose a kernel: no shape and no data.
struct Signature {
  Op op;
  PerRole<std::optional<DType>> inputs;  ///< Complex x counts as its real part.
  DType result;                          ///< Of the first result.
  Destination destination;
  bool has_one_mean_per_output;  ///< The mean does not vary along any reduced axis.
  bool has_parts;                ///< As in `Request`.
  Scalars scalars;

  [[nodiscard]] const Operator& row() const { return row_of(op); }
  [[nodiscard]] DType x() const { return *inputs[Role::x]; }  // NOLINT(*-optional-access)
  [[nodiscard]] bool has(Role role) const { return inputs[role].has_value(); }
  /// Whether an output with nothing selected is an error: an index or an integer cannot be NaN.
  [[nodiscard]] bool needs_selected_term() const;
  [[nodiscard]] bool may_leave_terms_out() const {
    return (row().skips_nan && is_float(x())) || has(Role::where) || has(Role::weights);
  }
};

/// Where each operand's element (0, ..., 0) lies, in the order of `Problem::slot`.
using Addresses = std::array<std::byte*, kMaxOperands>;

/// A checked request. It refers to the request's views, but reads nothing behind them.
class Problem {
 public:
  /// Checks the arguments, and the dtypes and shapes of the inputs. The outputs are checked for
  /// their dtypes alone, and no address is: see `check_inputs` and `check_outputs`.
  explicit Problem(const Request& request);

  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const Tensors& tensors() const { return request_.tensors; }
  [[nodiscard]] const View& x() const { return request_.x(); }
  [[nodiscard]] Dims output_shape() const;
  /// The elements of x behind each output, before any are left out.
  [[nodiscard]] std::int64_t terms() const;

  /// An input's place among the operands. The inputs that are present come first, in the order of
  /// their roles, then the outputs or the state, and then the position if a result is an index.
  [[nodiscard]] int slot(Role role) const;
  [[nodiscard]] int first_output_slot() const { return inputs_; }

  /// Strides are in bytes. Those of a state are in outputs, and those of the position in terms.
  [[nodiscard]] Fused fuse() const;

 private:
  void check_arguments() const;
  void check_scalars() const;
  void check_operand(Role role, const View& operand, int first_axis);
  void check_results();
  [[nodiscard]] int output_slots() const;
  [[nodiscard]] Dims position_strides() const;

  Request request_;
  Signature signature_;
  PerRole<std::int8_t> slots_;
  PerRole<std::int8_t> first_axes_;
  int inputs_ = 0;
};

/// Each input that has elements has data.
void check_inputs(const Tensors& tensors);

/// Each output has data and `shape`, and shares no byte with itself, another output or an input.
void check_outputs(const Operator& row, const Tensors& tensors, const Dims& shape);

/// Applies the operator's rule for empty input to outputs of `terms` elements each.
void check_terms(const Signature& signature, std::int64_t terms);

/// `output` is the index of one that has no selected term, where that is known.
[[noreturn]] void fail_nothing_selected(const Signature& signature, const Dims& output);

Addresses addresses_of(const Tensors& tensors);

}  // namespace axisfold::core
