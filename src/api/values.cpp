#include "api/values.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "api/reduce.hpp"
#include "api/slabs.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"

namespace axisfold::api {
namespace {

using core::Role;

constexpr std::int64_t kExactLimit = std::int64_t{1} << 53;

/// Without the repeats of a broadcast.
View distinct_elements(const View& view) {
  Dims shape = view.shape();
  for (int i = 0; i < view.rank(); ++i) {
    if (view.byte_strides()[i] == 0) shape[i] = std::min<std::int64_t>(shape[i], 1);
  }
  return with_layout(view, shape, view.byte_strides());
}

/// Names one bad weight: the first NaN, or else the least if it is negative, or else an infinity.
[[noreturn]] void fail_weights(const View& given) {
  const View weights = distinct_elements(given);
  std::int64_t flat = 0;
  (lies_between(weights, 0, std::numeric_limits<double>::infinity()) ? argmax : argmin)(weights,
                                                                                        flat, {});
  const Dims index = core::unravel(flat, weights.shape());
  std::int64_t offset = 0;
  for (int i = 0; i < index.size(); ++i) offset += index[i] * weights.byte_strides()[i];
  double value = 0;
  sum(with_layout(weights, {}, {}, offset), value);
  core::fail("weights holds " + core::to_text(value) + " at " + core::to_text(index) +
             ", but a weight must be finite and not negative");
}

/// Throws if an output has no selected term. `allnan` is true for exactly those outputs, and stops
/// reading any other at its first selected term.
void check_some_selected(const core::Request& request, const core::Signature& signature) {
  AlignedRequest whole({.op = core::Op::allnan,
                        .tensors = {request.tensors.inputs},
                        .reduced = request.reduced,
                        .scalars = {.inverts_where = request.scalars.inverts_where}});
  if (!checks_values_of_x(signature)) {
    // Only the mask can leave terms out, so it stands in for x, which is then not read.
    whole.set_input(Role::x, distinct_elements(*whole.request.tensors.inputs[Role::where]));
    whole.set_input(Role::where, whole.request.x());
  }
  for_each_slab(whole.request.x(), request.reduced, {1}, [&](const Slab& slab) {
    AlignedRequest part(whole, slab);
    const Dims shape = core::output_shape(slab.shape, request.reduced, true);
    std::vector<std::uint8_t> is_empty(core::element_count(shape));
    part.set_output(0, {is_empty, shape});
    plan_and_run(part.request);
    if (std::memchr(is_empty.data(), 1, is_empty.size()) == nullptr) return;
    Dims index = core::unravel(std::ranges::find(is_empty, 1) - is_empty.begin(), shape);
    for (int i = 0; i < index.size(); ++i) index[i] += slab.start[i];
    core::fail_nothing_selected(signature, core::output_shape(index, request.reduced, false));
  });
}

/// Whether float64 holds every element that the mask selects.
bool selected_fit_doubles(const core::Request& request) {
  if (fits_doubles(request.x())) return true;
  bool holds = false;
  const MutableView output(holds);
  reduce({.op = core::Op::all_between,
          .tensors = {request.tensors.inputs, {&output}},
          .reduced = core::resolve_axes(Axes::all(), request.x().rank()),
          .scalars = {.low = -kExactLimit,
                      .high = kExactLimit,
                      .inverts_where = request.scalars.inverts_where}});
  return holds;
}

}  // namespace

bool lies_between(const View& values, Bound low, Bound high) {
  bool holds = false;
  all_between(distinct_elements(values), low, high, holds);
  return holds;
}

bool fits_doubles(const View& values) {
  return !core::is_long_integer(values.dtype()) || lies_between(values, -kExactLimit, kExactLimit);
}

void note_range_of_pairs(core::Request& request) {
  const std::array both{&request.x(), request.tensors.inputs[Role::partner]};
  const auto is_integer = [](const View* each) { return core::is_integer(each->dtype()); };
  const auto is_small = [](const View* each) {
    return lies_between(*each, -core::kSmallInteger, core::kSmallInteger);
  };
  request.scalars.are_small = request.extent.kind == core::Extent::Kind::groups &&
                              std::ranges::all_of(both, is_integer) &&
                              std::ranges::all_of(both, is_small);
  request.scalars.fit_doubles =
      request.scalars.are_small || (fits_doubles(*both[0]) && fits_doubles(*both[1]));
}

bool checks_values_of_x(const core::Signature& signature) {
  return signature.row().skips_nan && core::is_float(signature.x()) &&
         signature.needs_selected_term();
}

void check_values(const core::Request& request, const core::Signature& signature) {
  core::check_inputs(request.tensors);
  // A mean is used as given, and is held in doubles.
  const View* mean = request.tensors.inputs[Role::mean];
  if (mean != nullptr && !fits_doubles(*mean)) {
    core::fail(
        "mean holds an integer beyond 2^53, which float64 would round: subtract it from x first");
  }
  const View* weights = request.tensors.inputs[Role::weights];
  if (weights != nullptr && !lies_between(*weights, 0, std::numeric_limits<double>::max())) {
    fail_weights(*weights);
  }
  if (weights != nullptr && !fits_doubles(*weights)) {
    core::fail(
        "weights holds an integer beyond 2^53, which float64 would round: convert the weights to "
        "float64 to accept that");
  }
  if (request.op == core::Op::interpolate && !selected_fit_doubles(request)) {
    core::fail(
        "x holds an integer beyond 2^53, which float64 would round: convert x to float64 to accept "
        "that");
  }
  // A state may take in more terms later, so it is checked when it is finished.
  if (signature.may_leave_terms_out() && signature.needs_selected_term() &&
      request.extent.is_plain() && request.destination == core::Destination::outputs &&
      request.x().size() > 0) {
    check_some_selected(request, signature);
  }
}

}  // namespace axisfold::api
