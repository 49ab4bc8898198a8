#include "api/partial.hpp"

#include <limits>

#include "core/checks.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/transfer.hpp"

namespace axisfold::api {

Partial::Partial(Reduction reduction, bool given_mean, const Dims& shape)
    : reduction_(reduction), given_mean_(given_mean), shape_(shape) {
  if (is_logical(reduction)) fail("a logical reduction has no partial state");
  count_ = View(nullptr, DType::float64, shape).size();
  if (count_ > std::numeric_limits<std::int64_t>::max() / 128) {
    fail("the states of shape " + to_text(shape) + " overflow 64 bits");
  }
  // Every dtype's operator has the same algebra, so any input will find it.
  const double sample = 0;
  const View scalar(sample);
  const CheckedJob checked({reduction, scalar, 0, false, 0, given_mean ? &scalar : nullptr},
                           DType::float64);
  algebra_ = checked.job().op->algebra;
  arguments_ = checked.job().arguments;
  values_.resize(planes() * cpu::Planes::pitch_for(count_ * sizeof(double)) / sizeof(double));
  algebra_->clear(all_planes(), count_);
}

Partial::Partial(const Request& request)
    : Partial(request.reduction, request.mean != nullptr,
              core::output_shape(request.input.shape(), request.reduced, request.keepdims)) {
  const MutableView first_plane(values_.data(), shape_);
  CheckedJob(request, DType::float64).run(&first_plane, nullptr, all_planes().pitch);
}

void Partial::merge(const Partial& other) {
  check_shape("the merged state", other.shape_, shape_);
  if (other.algebra_ != algebra_) fail("the merged state belongs to another reduction");
  const cpu::DefaultFloatEnvironment environment;
  algebra_->merge(all_planes(), other.all_planes(), count_);
}

void Partial::finish(int result, double correction, const MutableView& output, bool root) const {
  check_correction(correction);
  check_float("the result", output.dtype());
  cpu::Arguments arguments = arguments_;
  arguments.correction = correction;
  arguments.root |= root;
  const cpu::DefaultFloatEnvironment environment;
  std::vector<std::byte> results(all_planes().pitch);
  algebra_->finish(all_planes(), count_, arguments, result, results.data());
  store(results.data(), DType::float64, output);
}

void Partial::store(const void* values, DType dtype, const MutableView& output) const {
  check_output("out", output, shape_);
  if (count_ == 0) return;
  cpu::Transfer transfer;
  transfer.reset(cpu::active_target(), cpu::Transfer::Direction::scatter, output.dtype(),
                 output.byte_order(), dtype);
  std::int64_t step = count_;
  for (int i = 0; i < shape_.size(); ++i) {
    step /= shape_[i];
    transfer.add_axis(shape_[i], output.byte_strides()[i], step);
  }
  transfer.prepare(count_);
  std::vector<std::byte> spare(count_ * size_of(output.dtype()));
  transfer.scatter(static_cast<std::byte*>(output.data()), static_cast<const std::byte*>(values),
                   spare.data());
}

std::span<double> Partial::plane(int index) {
  return {all_planes().at<double>(index), static_cast<std::size_t>(count_)};
}

std::span<const double> Partial::plane(int index) const {
  return {all_planes().at<double>(index), static_cast<std::size_t>(count_)};
}

// The kernels take planes as mutable, also those that they only read.
cpu::Planes Partial::all_planes() const {
  return {reinterpret_cast<std::byte*>(const_cast<double*>(values_.data())),
          static_cast<std::int64_t>(values_.size() / planes() * sizeof(double))};
}

}  // namespace axisfold::api
