// A kernel is a C function that `torch.library` takes as it would one in Python. PyTorch's stable C
// interface can also register kernels, but cannot pass a Scalar, which ATen's var and norm have,
// nor hand a call back to the kernel that it replaced.

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "../bindings.hpp"
#include "../release.hpp"
#include "api/reduce.hpp"
#include "tensors.hpp"
#include "threads.hpp"

namespace axisfold::python {
namespace {

/// With `wide`, the results are those that x would have in that dtype.
nb::object reduce_tensor(core::Request request, std::optional<DType> wide) {
  const View& x = request.x();
  const core::Results& statistics = core::row_of(request.op).results;
  const bool keeps_bytes =
      x.dtype() == DType::uint8 && (request.op == core::Op::all || request.op == core::Op::any);
  const Dims shape = core::output_shape(x.shape(), request.reduced, request.keepdims);
  const auto new_result = [&](int i) {
    const DType dtype = core::default_dtype(statistics[i], wide.value_or(x.dtype()));
    return new_tensor(shape, keeps_bytes ? DType::uint8 : dtype);
  };
  const auto run = [&](const MutableView* first, const MutableView* second) {
    request.tensors.outputs = {first, second};
    const OnTorchThreads threads;
    const ReleaseIfLarge release(x.size());
    api::reduce_into_new(request);
  };
  const NewTensor first = new_result(0);
  if (statistics.size() == 1) {
    run(&first.view, nullptr);
    return first.object;
  }
  // No operator of this face has more than two results.
  const NewTensor second = new_result(1);
  run(&first.view, &second.view);
  return nb::make_tuple(first.object, second.object);
}

/// The arguments after the tensor. The dispatcher has checked their types, and leaves out those
/// that have their defaults.
struct TensorArguments {
  nb::handle dim = nb::none();
  nb::handle keepdim = Py_False;
  nb::handle correction = nb::none();
  nb::handle ord = nb::none();
  nb::handle dtype = nb::none();

  TensorArguments(const core::Operator& row, const nb::args& args, const nb::kwargs& kwargs) {
    std::size_t next = 1;
    if ((row.takes & core::kOrd) != 0 && next < args.size()) ord = args[next++];
    if (next < args.size()) dim = args[next++];
    if (next < args.size()) keepdim = args[next];
    for (const auto [key, value] : kwargs) {
      const auto name = nb::cast<std::string_view>(key);
      if (name == "keepdim") keepdim = value;
      if (name == "correction") correction = value;
      if (name == "dtype") dtype = value;
    }
  }
};

/// The axes that `dim` names, or nothing if one is out of range or repeated.
std::optional<core::AxisMask> reduced_dims(const core::Operator& row, nb::handle dim, int rank) {
  const bool is_list = PyList_Check(dim.ptr());
  // In PyTorch an empty list means every axis, but no axis for all and any.
  if (dim.is_none() ||
      (is_list && nb::len(dim) == 0 && core::type_of(row.results[0]) != core::ResultType::truth)) {
    return core::resolve_axes(Axes::all(), rank);
  }
  core::AxisMask reduced = 0;
  const auto add = [&](nb::handle each) {
    std::int64_t axis = 0;
    if (!nb::try_cast(each, axis) || axis < -rank || axis >= rank) return false;
    const core::AxisMask bit = core::AxisMask{1} << (axis < 0 ? axis + rank : axis);
    return (std::exchange(reduced, reduced | bit) & bit) == 0;
  };
  if (!is_list) return add(dim) ? std::optional(reduced) : std::nullopt;
  for (const nb::handle each : nb::borrow<nb::list>(dim)) {
    if (!add(each)) return std::nullopt;
  }
  return reduced;
}

bool read_number(nb::handle given, double otherwise, double& number) {
  number = otherwise;
  return given.is_none() || nb::try_cast(given, number);
}

/// Runs a call that needs no error, warning or preparation. Returns null for any other.
nb::object reduce_if_usual(core::Op op, unsigned dtypes, const nb::args& args,
                           const nb::kwargs& kwargs) {
  const core::Operator& row = core::row_of(op);
  // This comes first, because PyTorch lets other threads run while it answers.
  if ((row.traits & core::kIgnoresSigns) == 0 && is_lazily_signed(args[0])) return {};
  const std::optional<MutableView> stored = try_tensor_view(args[0]);
  if (!stored || stored->size() == 0 || stored->rank() == kMaxRank ||
      (dtypes >> static_cast<int>(stored->dtype()) & 1) == 0) {
    return {};
  }
  const View x = *stored;
  // A small call keeps the GIL, and runs no signal handler.
  const nb::object storage =
      x.size() >= ReleaseIfLarge::kMinElements ? storage_of(args[0]) : nb::object();
  const TensorArguments given(row, args, kwargs);
  const std::optional<core::AxisMask> reduced = reduced_dims(row, given.dim, x.rank());
  if (!reduced) return {};
  core::Request request{op, {{&x}}, *reduced, given.keepdim.is(Py_True)};
  if ((row.takes & core::kCorrection) != 0) {
    double terms = 1;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (core::is_reduced(*reduced, axis)) terms *= static_cast<double>(x.shape()[axis]);
    }
    double& correction = request.scalars.correction;
    if (!read_number(given.correction, 1, correction) || !std::isfinite(correction) ||
        correction >= terms) {
      return {};
    }
  }
  double& ord = request.scalars.ord;
  if (!read_number(given.ord, 2, ord) || (ord != 1 && ord != 2 && ord != INFINITY)) return {};
  std::optional<DType> wide;
  if (!given.dtype.is_none()) {
    wide = try_tensor_dtype(given.dtype);
    const bool widens = wide && core::is_float(*wide) && core::is_float(x.dtype()) &&
                        size_of(*wide) > size_of(x.dtype());
    if (wide != x.dtype() && !widens) return {};
  }
  return reduce_tensor(request, wide);
}

nb::object make_kernel(std::string_view name, const nb::iterable& tensor_dtypes,
                       const nb::callable& otherwise) {
  unsigned dtypes = 0;
  for (const nb::handle dtype : tensor_dtypes) {
    dtypes |= 1U << static_cast<int>(try_tensor_dtype(dtype).value());  // NOLINT(*-optional-access)
  }
  return nb::cpp_function([op = core::op_named(name), dtypes, otherwise](const nb::args& args,
                                                                         const nb::kwargs& kwargs) {
    if (nb::object result = reduce_if_usual(op, dtypes, args, kwargs)) return result;
    PyObject* result = PyObject_Call(otherwise.ptr(), args.ptr(), kwargs.ptr());
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
  });
}

nb::object reduce_checked(std::string_view name, nb::handle tensor,
                          const std::vector<std::int64_t>& axes, bool keepdim, double correction,
                          double ord, nb::handle wide) {
  const BorrowedTensor borrowed = borrow_tensor(tensor);
  const View x = borrowed.view;
  return reduce_tensor({core::op_named(name),
                        {{&x}},
                        core::resolve_axes(Axes(Dims(axes)), x.rank()),
                        keepdim,
                        {.correction = correction, .ord = ord}},
                       try_tensor_dtype(wide));
}

std::vector<double> norms_of(const nb::list& tensors, double ord) {
  std::vector<double> norms;
  const OnTorchThreads threads;
  for (const nb::handle tensor : tensors) {
    const BorrowedTensor borrowed = borrow_tensor(tensor);
    const View x = borrowed.view;
    const MutableView norm(norms.emplace_back());
    const ReleaseIfLarge release(x.size());
    api::reduce_into_new({core::Op::norm,
                          {{&x}, {&norm}},
                          core::resolve_axes(Axes::all(), x.rank()),
                          false,
                          {.ord = ord}});
  }
  return norms;
}

nb::object on_torch_threads(const nb::callable& function, const nb::args& args,
                            const nb::kwargs& kwargs) {
  const OnTorchThreads threads;
  PyObject* result = PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr());
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace

void bind_torch_kernels(nb::module_& module) {
  using namespace nb::literals;
  module.def("import_tensors", import_tensors);
  module.def("on_torch_threads", on_torch_threads);
  module.def("can_read_tensor",
             [](nb::handle tensor) { return try_tensor_view(tensor).has_value(); });
  module.def("tensor_kernel", make_kernel);
  module.def("reduce_tensor", reduce_checked, "name"_a, "x"_a, "axes"_a, "keepdim"_a,
             "correction"_a, "ord"_a, "dtype"_a.none());
  module.def("tensor_norms", norms_of);
}

}  // namespace axisfold::python
