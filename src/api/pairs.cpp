#include "axisfold/pairs.hpp"

#include "api/aligned.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"

namespace axisfold {
namespace {

/// The engine's x has the whole shape, so the two variables may have to change places.
template <class AnyOptions>
void reduce_pairs(core::Op op, const View& x, const View& y,
                  std::initializer_list<const MutableView*> outputs, const AnyOptions& options) {
  core::check_real("x", x.dtype());
  core::check_real("y", y.dtype());
  core::check_input("x", x);
  core::check_input("y", y);
  const Dims shape = core::paired_shape(x.shape(), y.shape(), options.axes);
  const bool is_swapped = x.shape() != shape && (y.shape() == shape || y.rank() > x.rank());
  const View& first = is_swapped ? y : x;
  const View whole =
      api::broadcast(first, shape, core::align("x", first.shape(), shape, 0, nullptr));
  api::PublicRequest request = api::request_for(op, whole, outputs, options);
  request.tensors.inputs[core::Role::partner] = is_swapped ? &x : &y;
  request.scalars.is_swapped = is_swapped;
  api::note_range_of_pairs(request);
  api::reduce(request);
}

}  // namespace

void cov(const View& x, const View& y, const MutableView& output,
         const CovarianceOptions& options) {
  reduce_pairs(core::Op::cov, x, y, {&output}, options);
}

void corr(const View& x, const View& y, const MutableView& output, const Options& options) {
  reduce_pairs(core::Op::corr, x, y, {&output}, options);
}

void linregress(const View& x, const View& y, const Regression& outputs, const Options& options) {
  reduce_pairs(
      core::Op::linregress, x, y,
      {&outputs.slope, &outputs.intercept, &outputs.rvalue, &outputs.slope_error, &outputs.count},
      options);
}

}  // namespace axisfold
