// Activations have no gaps, and their channels come either second or last in memory. All the
// activations of one call have the same layout.

#include <algorithm>
#include <optional>

#include "../bindings.hpp"
#include "../release.hpp"
#include "api/normalize.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "tensors.hpp"
#include "threads.hpp"

namespace axisfold::python {
namespace {

/// As row-major [outer, C, inner].
BorrowedTensor by_channel(nb::handle tensor) {
  BorrowedTensor borrowed = borrow_tensor(tensor);
  MutableView& view = borrowed.view;
  if (view.rank() < 2 || view.shape()[1] == 0) {
    core::fail("a batch has shape " + core::to_text(view.shape()) + ", but needs channels");
  }
  const std::int64_t channels = view.shape()[1];
  const std::int64_t values = view.size() / channels;
  std::int64_t inner = view.byte_strides()[1] / size_of(view.dtype());
  if (channels == 1 || values == 0) inner = std::max<std::int64_t>(values, 1);
  view = {view.data(), view.dtype(), {values / inner, channels, inner}};
  return borrowed;
}

/// A tensor that may be None.
class OptionalTensor {
 public:
  explicit OptionalTensor(nb::handle tensor) {
    if (!tensor.is_none()) view_ = borrowed_.emplace(borrow_tensor(tensor)).view;
  }
  [[nodiscard]] const View* view() const { return view_ ? &*view_ : nullptr; }

 private:
  std::optional<BorrowedTensor> borrowed_;
  std::optional<View> view_;
};

/// Whether the engine can take a step as it stands. Python finds the error in any other, or runs it
/// on PyTorch's operators.
bool is_usual_batch(nb::handle tensor, const nb::tuple& per_channel, std::int64_t channels) {
  const auto plain_view = [](nb::handle each) {
    return has_plain_class(each) && !is_lazily_signed(each) ? try_tensor_view(each) : std::nullopt;
  };
  const std::optional<MutableView> x = plain_view(tensor);
  if (!x || x->rank() < 2 || x->shape()[1] != channels || channels == 0 ||
      !core::is_float(x->dtype())) {
    return false;
  }
  const DType wide = x->dtype() == DType::float64 ? DType::float64 : DType::float32;
  return std::all_of(per_channel.begin(), per_channel.end(), [&](nb::handle each) {
    if (each.is_none()) return true;
    const std::optional<MutableView> view = plain_view(each);
    return view && view->shape() == Dims{channels} &&
           (view->dtype() == x->dtype() || view->dtype() == wide);
  });
}

nb::tuple channel_moments(nb::handle tensor) {
  const BorrowedTensor x = by_channel(tensor);
  const NewTensor mean = new_tensor({x.view.shape()[1]}, DType::float64);
  const NewTensor variance = new_tensor({x.view.shape()[1]}, DType::float64);
  {
    const OnTorchThreads threads;
    const ReleaseIfLarge release(x.view.size());
    var_mean(x.view, variance.view, mean.view, {.axes = {0, 2}});
  }
  return nb::make_tuple(mean.object, variance.object);
}

void make_normalization(api::Normalization* place, nb::handle mean, nb::handle variance, double eps,
                        nb::handle weight) {
  const OnTorchThreads threads;
  new (place) api::Normalization(borrow_tensor(mean).view, borrow_tensor(variance).view, eps,
                                 OptionalTensor(weight).view());
}

void normalize_forward(const api::Normalization& normalization, nb::handle x, nb::handle bias,
                       nb::handle y) {
  const BorrowedTensor input = by_channel(x);
  const BorrowedTensor output = by_channel(y);
  const OptionalTensor biases(bias);
  const OnTorchThreads threads;
  const ReleaseIfLarge release(input.view.size());
  normalization.forward(input.view, biases.view(), output.view);
}

nb::tuple parameter_gradients(const api::Normalization& normalization, nb::handle x,
                              nb::handle dy) {
  const BorrowedTensor input = by_channel(x);
  const BorrowedTensor gradient = by_channel(dy);
  const NewTensor dweight = new_tensor({input.view.shape()[1]}, DType::float64);
  const NewTensor dbias = new_tensor({input.view.shape()[1]}, DType::float64);
  {
    const OnTorchThreads threads;
    const ReleaseIfLarge release(input.view.size());
    normalization.parameter_gradients(input.view, gradient.view, dweight.view, dbias.view);
  }
  return nb::make_tuple(dweight.object, dbias.object);
}

void input_gradient(const api::Normalization& normalization, nb::handle x, nb::handle dy,
                    nb::handle dweight, nb::handle dbias, std::int64_t count, nb::handle dx) {
  const BorrowedTensor input = by_channel(x);
  const BorrowedTensor gradient = by_channel(dy);
  const BorrowedTensor dweights = borrow_tensor(dweight);
  const BorrowedTensor dbiases = borrow_tensor(dbias);
  const BorrowedTensor output = by_channel(dx);
  const OnTorchThreads threads;
  const ReleaseIfLarge release(input.view.size());
  normalization.input_gradient(input.view, gradient.view, dweights.view, dbiases.view, count,
                               output.view);
}

/// `variance` is the biased one, of `count` values.
void update_running_tensors(nb::handle running_mean, nb::handle running_variance, nb::handle mean,
                            nb::handle variance, double count, double share) {
  const OnTorchThreads threads;
  const auto update = [&](nb::handle running, nb::handle value, double factor) {
    if (running.is_none()) return;
    api::update_running(borrow_tensor(running).view, borrow_tensor(value).view, factor, share);
  };
  update(running_mean, mean, 1);
  update(running_variance, variance, count / (count - 1));
}

}  // namespace

void bind_torch_batch_norm(nb::module_& module) {
  using namespace nb::literals;
  module.def("is_usual_batch", is_usual_batch, "x"_a.none(), "per_channel"_a, "channels"_a);
  module.def("channel_moments", channel_moments);
  module.def("update_running", update_running_tensors, "running_mean"_a.none(),
             "running_variance"_a.none(), "mean"_a, "variance"_a, "count"_a, "share"_a);
  nb::class_<api::Normalization>(module, "Normalization")
      .def("__init__", make_normalization, "mean"_a, "variance"_a, "eps"_a, "weight"_a.none())
      .def("forward", normalize_forward, "x"_a, "bias"_a.none(), "y"_a)
      .def("parameter_gradients", parameter_gradients)
      .def("input_gradient", input_gradient);
}

}  // namespace axisfold::python
