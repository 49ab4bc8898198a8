#include "api/standardize.hpp"

#include <memory>
#include <optional>
#include <vector>

#include "api/all_or_none.hpp"
#include "api/reduce.hpp"
#include "api/slabs.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"
#include "cpu/rescale.hpp"

namespace axisfold::api {
namespace {

constexpr int kCoefficients = core::row_of(core::Op::standard_form).results.size();

bool is_same_memory(const View& x, const MutableView& out) {
  if (x.data() != out.data() || size_of(x.dtype()) != size_of(out.dtype())) return false;
  for (int i = 0; i < x.rank(); ++i) {
    if (x.shape()[i] > 1 && x.byte_strides()[i] != out.byte_strides()[i]) return false;
  }
  return true;
}

void check_standardized(const View& x, const MutableView& out) {
  core::check_float("the result", out.dtype());
  core::check_output("out", out, x.shape());
  if (!is_same_memory(x, out)) core::check_apart("out", out, "x", x);
}

/// Dense arrays of one shape, which become the outputs of a request. They are in the memory order
/// of x, so that both are read forwards together.
class Coefficients {
 public:
  Coefficients(const Dims& shape, const View& x) {
    const Dims strides = core::dense_strides(shape, x.byte_strides(), 1);
    const std::int64_t size = core::element_count(shape);
    memory_ = core::claim_memory(kCoefficients * size * std::int64_t{sizeof(double)}, [size] {
      return std::make_unique_for_overwrite<double[]>(kCoefficients * size);
    });
    outputs_.reserve(kCoefficients);
    inputs_.reserve(kCoefficients);
    for (int i = 0; i < kCoefficients; ++i) {
      outputs_.emplace_back(memory_.get() + i * size, shape, strides);
      views.at(i) = &inputs_.emplace_back(outputs_.back());
    }
  }

  void become_outputs_of(core::Request& request) const {
    request.destination = core::Destination::outputs;
    for (int i = 0; i < kCoefficients; ++i) request.tensors.outputs.at(i) = &outputs_[i];
  }

  std::array<const View*, kCoefficients> views{};

 private:
  std::unique_ptr<double[]> memory_;
  std::vector<MutableView> outputs_;
  std::vector<View> inputs_;
};

// Unless `point` is null, these two tell it before the first write that the call can no longer be
// stopped.

void standardize_slabs(const core::Request& request, const MutableView& out,
                       PointOfNoReturn* point) {
  const AlignedRequest whole(request);
  const SlabLimits limits{.bytes_per_output = kCoefficients * sizeof(double), .rereads = true};
  for_each_slab(request.x(), request.reduced, limits, [&](const Slab& slab) {
    AlignedRequest part(whole, slab);
    const Dims shape = core::output_shape(slab.shape, request.reduced, true);
    const Coefficients coefficients(shape, request.x());
    coefficients.become_outputs_of(part.request);
    plan_and_run(part.request);
    if (point != nullptr) point->pass();
    cpu::rescale(part.request.x(), coefficients.views, cut(out, slab));
  });
}

void standardize_groups(core::Request request, const MutableView& out, PointOfNoReturn* point) {
  const View& x = request.x();
  if (request.reduced == 0) core::fail("groups need an axis to lie along, but this call has none");
  const Coefficients coefficients(core::Problem(request).output_shape(), x);
  coefficients.become_outputs_of(request);
  reduce_into_new(request);
  const View codes = broadcast(*request.tensors.inputs[core::Role::codes], x.shape(),
                               request.alignment_of_codes());
  if (point != nullptr) point->pass();
  cpu::rescale(x, coefficients.views, out, &codes, core::group_axis(request.reduced));
}

}  // namespace

core::Request for_coefficients(const core::Request& request) {
  core::Request first = request;
  first.op = request.op == core::Op::demean ? core::Op::centering : core::Op::standard_form;
  first.tensors.outputs = {};
  first.keepdims = true;
  first.destination = core::Destination::nowhere;
  first.result.reset();
  return first;
}

void standardize(const core::Request& request, bool is_new) {
  const MutableView& out = *request.tensors.outputs[0];
  core::check_inputs(request.tensors);
  check_standardized(request.x(), out);
  for (const core::Role role : {core::Role::where, core::Role::codes}) {
    if (const View* input = request.tensors.inputs[role]) {
      core::check_apart("out", out, core::kRoleNames[static_cast<std::size_t>(role)], *input);
    }
  }
  if (out.size() == 0) return;
  std::optional<PointOfNoReturn> point;
  PointOfNoReturn* const told = is_new ? nullptr : &point.emplace();
  if (request.extent.is_plain()) return standardize_slabs(for_coefficients(request), out, told);
  standardize_groups(for_coefficients(request), out, told);
}

void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out,
             const View* codes, int axis) {
  core::check_real("x", x.dtype());
  check_standardized(x, out);
  const Dims& shape = coefficients[0]->shape();
  bool fits = shape.size() == x.rank();
  if (codes != nullptr) {
    fits = fits && axis >= 0 && axis < x.rank() && codes->shape() == x.shape() &&
           core::is_signed_integer(codes->dtype()) && codes->dtype() != DType::int8 &&
           lies_between(*codes, -1, shape[axis] - 1);
  }
  for (int i = 0; fits && i < x.rank(); ++i) {
    fits = shape[i] == 1 || shape[i] == x.shape()[i] || (codes != nullptr && i == axis);
  }
  for (const View* each : coefficients) {
    fits = fits && each->dtype() == DType::float64 && each->shape() == shape &&
           each->byte_strides() == coefficients[0]->byte_strides();
  }
  if (!fits) core::fail("the coefficients do not fit x, of shape " + core::to_text(x.shape()));
  cpu::rescale(x, coefficients, out, codes, axis);
}

}  // namespace axisfold::api
