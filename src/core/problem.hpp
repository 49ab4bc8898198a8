#pragma once

// A statistic on its way to a back end: a `Request` is what the caller asked for, and a `Problem`
// is a request that has been checked. Neither knows a device.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "axisfold/bound.hpp"
#include "axisfold/view.hpp"
#include "core/alignment.hpp"
#include "core/dtype_kinds.hpp"
#include "core/extent.hpp"
#include "core/fuse.hpp"
#include "core/operators.hpp"
#include "core/order.hpp"

namespace axisfold::core {

/// The part that an input plays. All but x may be absent. All but the codes broadcast to its shape.
enum class Role : std::uint8_t {
  x,
  partner,
  other_part,  ///< Where x holds parts of complex numbers: the remaining part of each.
  mean,
  low,
  high,
  where,
  weights,
  codes,     ///< The group of each term. They have the sizes of the reduced axes.
  position,  ///< A term's row-major index into the reduced axes. No tensor holds it.
};
inline constexpr std::array<std::string_view, 9> kRoleNames{
    "x", "partner", "other part", "mean", "low", "high", "where", "weights", "labels"};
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
  /// Beside an extent, this may receive whether each output is not short.
  const MutableView* has_value = nullptr;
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
  bool inverts_where = false;  ///< The mask is true for what it leaves out, as in numpy.ma.
  bool has_missing = false;    ///< It also leaves out missing values, which messages then say.
  bool is_swapped = false;     ///< The partner is the caller's first variable, and x the second.
  bool fit_doubles = false;    ///< float64 is known to hold all of x and of the partner.
  bool are_small = false;      ///< Both are known to hold only integers up to `kSmallInteger`.
};

/// A product of two differences of such integers is at most 2^40, so a double adds 8,192 exactly.
inline constexpr std::int64_t kSmallInteger = 1 << 19;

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
  /// The dtype that the first result will have, if not the default. With outputs, only the
  /// quantiles read it.
  std::optional<DType> result = std::nullopt;
  const Placement* placement = nullptr;
  /// The reduced axes as the caller listed them, which weights and codes follow. Null if they
  /// ascend.
  const Axes* listed_axes = nullptr;
  /// The last axis of x holds the two parts of complex numbers.
  bool has_parts = false;
  Extent extent = {};
  /// Of the codes. A back end needs one that fits this call, to run it.
  const Survey* survey = nullptr;
  const Order* order = nullptr;        ///< For the rows that order their terms.
  const Sequence* sequence = nullptr;  ///< Of the extent's `on` and `by`, if it has either.
  Carry* carries = nullptr;            ///< One for each result, or null.

  [[nodiscard]] const View& x() const { return *tensors.inputs[Role::x]; }
  /// The dtype that the results follow: that of x, unless weights or a `min_count` make real
  /// numbers of integers. Beside a partner, it is the least float that holds both.
  [[nodiscard]] DType term_dtype() const;
  /// A result's dtype where the caller names none.
  [[nodiscard]] DType default_result(int index) const;
  /// The operator's rule, but the modulus for a norm other than the Euclidean.
  [[nodiscard]] ComplexRule complex_rule() const;
  /// How the input lies along x. Throws unless it fits.
  [[nodiscard]] Alignment alignment_of(Role role) const {
    if (role == Role::codes) return alignment_of_codes();
    return align(kRoleNames[static_cast<std::size_t>(role)], tensors.inputs[role]->shape(),
                 x().shape(), role == Role::weights || role == Role::partner ? reduced : 0,
                 listed_axes);
  }
  [[nodiscard]] Alignment alignment_of_codes() const;
  /// An output's strides on the axes of x, and then on that of any groups. `own` is its first axis
  /// that is not for levels or bins.
  [[nodiscard]] Dims spread_output(const Dims& strides, int own = 0) const;
  /// For an extent: the request for one of the results alone (`pass_for`).
  [[nodiscard]] Request pass(int index) const;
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
  Extent extent;  ///< With no `min_count` for the counts and the truths, which ignore it.

  [[nodiscard]] const Operator& row() const { return row_of(op); }
  [[nodiscard]] DType x() const { return *inputs[Role::x]; }  // NOLINT(*-optional-access)
  [[nodiscard]] DType partner() const { return inputs[Role::partner].value_or(x()); }
  [[nodiscard]] bool has(Role role) const { return inputs[role].has_value(); }
  /// Whether an output with nothing selected is an error: an index or an integer cannot be NaN.
  [[nodiscard]] bool needs_selected_term() const;
  /// Whether the arguments alone allow an output in which this integer result has no value.
  [[nodiscard]] bool may_be_short(Statistic statistic, DType dtype) const;
  /// Whether the result's dtype could fail to hold an integer: a sum of so many terms, or as a
  /// float64, an extreme.
  [[nodiscard]] bool may_not_fit(std::int64_t terms) const;
  /// Throws unless `dtype` can be that of this result. The message calls the result `name`.
  void check_result(std::string_view name, DType dtype, Statistic statistic, DType terms) const;
  [[nodiscard]] bool may_leave_terms_out() const {
    return (row().skips_nan && (is_float(x()) || is_float(partner()))) || has(Role::where) ||
           has(Role::weights);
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
  [[nodiscard]] Cut cut() const;
  /// The most elements of x behind an output, before any are left out.
  [[nodiscard]] std::int64_t terms() const;

  [[nodiscard]] bool may_not_fit() const {
    return !is_float(signature_.x()) && request_.order == nullptr &&
           signature_.may_not_fit(terms());
  }

  /// An input's place among the operands. The inputs that are present come first, in the order of
  /// their roles, then the outputs or the state, and then the position if a result is an index.
  [[nodiscard]] int slot(Role role) const;
  [[nodiscard]] int first_output_slot() const { return inputs_; }

  /// How far an input steps along an axis of x, in bytes.
  [[nodiscard]] std::int64_t byte_stride(Role role, int axis) const;
  /// The same for an index into x, which counts terms.
  [[nodiscard]] Dims position_strides() const;

  /// Of a plain problem. Strides are in bytes. Those of a state are in outputs, and those of the
  /// position in terms.
  [[nodiscard]] Fused fuse() const;

 private:
  void check_arguments() const;
  void check_scalars() const;
  void check_extent();
  void check_short_outputs();
  void check_operand(Role role, const View& operand);
  void check_results();
  void check_order();
  [[nodiscard]] int output_slots() const;

  Request request_;
  Signature signature_;
  PerRole<std::int8_t> slots_;
  std::array<Alignment, kRoles> alignments_;  ///< Set only for the inputs that are present.
  int inputs_ = 0;
};

/// Names the operators that do take the argument.
[[noreturn]] void fail_not_taken(const Operator& row, Argument argument, std::string_view name);

/// An integer dtype must hold the number exactly. `whose` is what has that dtype.
void check_held(std::string_view name, const Bound& number, std::string_view whose, DType dtype);

/// Each input that has elements has data.
void check_inputs(const Tensors& tensors);

/// Each output has data and `shape`, and shares no byte with itself, another output or an input.
void check_outputs(const Operator& row, const Tensors& tensors, const Dims& shape);

/// Applies the operator's rule for empty input to outputs of `terms` elements each.
void check_terms(const Signature& signature, std::int64_t terms);

/// `output` is the index of one that has no selected term, where that is known.
[[noreturn]] void fail_nothing_selected(const Signature& signature, const Dims& output);

/// For a result that `may_not_fit`, and does not.
[[noreturn]] void fail_unfit(const Signature& signature);

Addresses addresses_of(const Tensors& tensors);

}  // namespace axisfold::core
