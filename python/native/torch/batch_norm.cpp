// Activations have no gaps, and their channels come either second or last in memory. All the
// activations of one call have the same layout.

#include <optional>

#include "../release.hpp"
#include "api/normalize.hpp"
#include "axisfold/reductions.hpp"
#include "bindings.hpp"
#include "core/checks.hpp"
#include "tensors.hpp"
#include "threads.hpp"

namespace axisfold::python {
namespace {

/// As row-major [outer, C, inner].
MutableView by_channel(nb::handle tensor) {
  const MutableView view = tensor_view(tensor);
  if (view.rank() < 2 || view.shape()[1] == 0) {
    core::fail("a batch has shape " + core::to_text(view.shape()) + ", but needs channels");
  }
  const std::int64_t channels = view.shape()[1];
  const std::int64_t values = view.size() / channels;
  std::int64_t inner = view.byte_strides()[1] / size_of(view.dtype());
  if (channels == 1 || values == 0) inner = std::max<std::int64_t>(values, 1);
  return {view.data(), view.dtype(), {values / inner, channels, inner}};
}

std::optional<View> optional_view(nb::handle tensor) {
  return tensor.is_none() ? std::nullopt : std::optional<View>(tensor_view(tensor));
}

nb::tuple channel_moments(nb::handle tensor) {
  const View x = by_channel(tensor);
  const nb::object mean = new_tensor({x.shape()[1]}, DType::float64);
  const nb::object variance = new_tensor({x.shape()[1]}, DType::float64);
  const MutableView means = tensor_view(mean);
  const MutableView variances = tensor_view(variance);
  {
    const OnTorchThreads threads;
    const ReleaseIfLarge release(x.size());
    var_mean(x, variances, means, {.axes = {0, 2}});
  }
  return nb::make_tuple(mean, variance);
}

void make_normalization(api::Normalization* place, nb::handle mean, nb::handle variance, double eps,
                        nb::handle weight) {
  const std::optional<View> weights = optional_view(weight);
  const OnTorchThreads threads;
  new (place) api::Normalization(tensor_view(mean), tensor_view(variance), eps,
                                 weights ? &*weights : nullptr);
}

void normalize_forward(const api::Normalization& normalization, nb::handle x, nb::handle bias,
                       nb::handle y) {
  const View input = by_channel(x);
  const MutableView output = by_channel(y);
  const std::optional<View> biases = optional_view(bias);
  const OnTorchThreads threads;
  const ReleaseIfLarge release(input.size());
  normalization.forward(input, biases ? &*biases : nullptr, output);
}

nb::tuple parameter_gradients(const api::Normalization& normalization, nb::handle x,
                              nb::handle dy) {
  const View input = by_channel(x);
  const View gradient = by_channel(dy);
  const nb::object dweight = new_tensor({input.shape()[1]}, DType::float64);
  const nb::object dbias = new_tensor({input.shape()[1]}, DType::float64);
  const MutableView dweights = tensor_view(dweight);
  const MutableView dbiases = tensor_view(dbias);
  {
    const OnTorchThreads threads;
    const ReleaseIfLarge release(input.size());
    normalization.parameter_gradients(input, gradient, dweights, dbiases);
  }
  return nb::make_tuple(dweight, dbias);
}

void input_gradient(const api::Normalization& normalization, nb::handle x, nb::handle dy,
                    nb::handle dweight, nb::handle dbias, std::int64_t count, nb::handle dx) {
  const View input = by_channel(x);
  const View gradient = by_channel(dy);
  const View dweights = tensor_view(dweight);
  const View dbiases = tensor_view(dbias);
  const MutableView output = by_channel(dx);
  const OnTorchThreads threads;
  const ReleaseIfLarge release(input.size());
  normalization.input_gradient(input, gradient, dweights, dbiases, count, output);
}

void update_running_tensor(nb::handle running, nb::handle value, double factor, double share) {
  const OnTorchThreads threads;
  api::update_running(tensor_view(running), tensor_view(value), factor, share);
}

}  // namespace

void bind_torch_batch_norm(nb::module_& module) {
  using namespace nb::literals;
  module.def("channel_moments", channel_moments);
  module.def("update_running", update_running_tensor);
  nb::class_<api::Normalization>(module, "Normalization")
      .def("__init__", make_normalization, "mean"_a, "variance"_a, "eps"_a, "weight"_a.none())
      .def("forward", normalize_forward, "x"_a, "bias"_a.none(), "y"_a)
      .def("parameter_gradients", parameter_gradients)
      .def("input_gradient", input_gradient);
}

}  // namespace axisfold::python
