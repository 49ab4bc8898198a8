#include "api/standardize.hpp"

#include <cstdlib>

#include "api/all_or_none.hpp"
#include "api/reduce.hpp"
#include "api/slabs.hpp"
#include "core/checks.hpp"
#include "cpu/rescale.hpp"

namespace axisfold::api {
namespace {

constexpr int kCoefficients = core::row_of(core::Op::standardize).results.size();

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

/// Dense strides for `shape`, in the memory order of x, so that both are read forwards together.
Dims strides_like(const View& x, const Dims& shape) {
  const auto lies_inside = [&](int a, int b) {
    const std::int64_t gap = std::abs(x.byte_strides()[b]) - std::abs(x.byte_strides()[a]);
    return gap > 0 || (gap == 0 && a > b);
  };
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = 1;
    for (int other = 0; other < shape.size(); ++other) {
      if (lies_inside(other, axis)) strides[axis] *= shape[other];
    }
  }
  return strides;
}

/// Unless `point` is null, it is told before the first write that the call can no longer be
/// stopped.
void standardize_slabs(const core::Request& request, const MutableView& out,
                       PointOfNoReturn* point) {
  core::Request unplanned = request;
  unplanned.destination = core::Destination::nowhere;
  [[maybe_unused]] const core::Problem checked(unplanned);
  core::check_inputs(request.tensors);
  check_standardized(request.x(), out);
  if (const View* where = request.tensors.inputs[core::Role::where]) {
    core::check_apart("out", out, "where", *where);
  }
  if (out.size() == 0) return;

  const AlignedRequest whole(request);
  const SlabLimits limits{.bytes_per_output = kCoefficients * sizeof(double), .rereads = true};
  for_each_slab(request.x(), request.reduced, limits, [&](const Slab& slab) {
    AlignedRequest part(whole, slab);
    const Dims shape = core::output_shape(slab.shape, request.reduced, true);
    const Dims strides = strides_like(request.x(), shape);
    const std::int64_t outputs = View(nullptr, DType::uint8, shape).size();
    const auto memory = std::make_unique_for_overwrite<double[]>(kCoefficients * outputs);
    std::array<std::unique_ptr<View>, kCoefficients> views;
    std::array<const View*, kCoefficients> coefficients{};
    for (int i = 0; i < kCoefficients; ++i) {
      part.set_output(i, {memory.get() + i * outputs, shape, strides});
      views.at(i) = std::make_unique<View>(*part.request.tensors.outputs.at(i));
      coefficients.at(i) = views.at(i).get();
    }
    plan_and_run(part.request);
    if (point != nullptr) point->pass();
    cpu::rescale(part.request.x(), coefficients, cut(out, slab));
  });
}

}  // namespace

void standardize(const core::Request& request, const MutableView& out) {
  PointOfNoReturn point;
  standardize_slabs(request, out, &point);
}

void standardize_into_new(const core::Request& request, const MutableView& out) {
  standardize_slabs(request, out, nullptr);
}

void rescale(const View& x, const std::array<const View*, 4>& coefficients,
             const MutableView& out) {
  core::check_real("x", x.dtype());
  check_standardized(x, out);
  const Dims& shape = coefficients[0]->shape();
  bool fits = shape.size() == x.rank();
  for (int i = 0; fits && i < x.rank(); ++i) fits = shape[i] == 1 || shape[i] == x.shape()[i];
  for (const View* each : coefficients) {
    fits = fits && each->dtype() == DType::float64 && each->shape() == shape &&
           each->byte_strides() == coefficients[0]->byte_strides();
  }
  if (!fits) core::fail("the coefficients do not fit x, of shape " + core::to_text(x.shape()));
  cpu::rescale(x, coefficients, out);
}

}  // namespace axisfold::api
