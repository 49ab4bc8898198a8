#include "states.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <optional>
#include <vector>

#include "core/checks.hpp"
#include "api/partial.hpp"
#include "arrays.hpp"
#include "axisfold/moments.hpp"

namespace axisfold::python {
namespace {

using namespace nb::literals;
using api::Partial;

/// A new array of `shape`, which `fill` writes.
template <class Fill>
nb::object result_of(const Dims& shape, ElementType type, Fill fill) {
  nb::object array = new_array(shape, type);
  fill(output_view("out", array));
  return array;
}

template <class Fill>
nb::object statistic(const Moments& moments, DType dtype, Fill fill) {
  return unwrap_scalar(result_of(moments.shape(), element_type(dtype, nb::none()), fill));
}

// The state changes only while the GIL is held, so threads may share one object.
void update(Moments& moments, nb::handle chunk) {
  const View input = input_view("chunk", chunk);
  Moments of_chunk(moments.options());
  {
    const ReleaseIfLarge release(input);
    of_chunk.update(input);
  }
  moments.merge(of_chunk);
}

void bind_moments(nb::module_& module) {
  nb::class_<Moments>(module, "Moments")
      .def(
          "__init__",
          [](Moments* self, nb::handle axis, bool skip_nan) {
            new (self) Moments({parse_axes(axis), skip_nan});
          },
          "axis"_a.none(), "skip_nan"_a)
      .def("update", update)
      .def("merge", [](Moments& self, const Moments& other) { self.merge(other); })
      .def("count",
           [](const Moments& self) {
             return statistic(self, DType::int64, [&](const MutableView& out) { self.count(out); });
           })
      .def("mean",
           [](const Moments& self) {
             return statistic(self, DType::float64,
                              [&](const MutableView& out) { self.mean(out); });
           })
      .def("spread",
           [](const Moments& self, double correction, bool root) {
             return statistic(self, DType::float64, [&](const MutableView& out) {
               root ? self.std(out, correction) : self.var(out, correction);
             });
           })
      .def("to_bytes",
           [](const Moments& self) {
             const std::vector<std::byte> bytes = self.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def_static("from_bytes", [](const nb::bytes& bytes) {
        return Moments::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
      });
}

Partial partial_of(std::string_view name, nb::handle x, nb::handle axis, nb::handle mean) {
  const View input = input_view("x", x);
  std::optional<View> center;
  if (!mean.is_none()) center = input_view("mean", mean);
  const core::AxisMask reduced = core::resolve_axes(parse_axes(axis), input.rank());
  const ReleaseIfLarge release(input);
  return Partial(
      {api::reduction_named(name), input, reduced, true, 0, center ? &*center : nullptr});
}

// This form only travels between the processes of one cluster. It is not for storage.
nb::tuple pack(const Partial& partial) {
  nb::list planes;
  for (int i = 0; i < partial.planes(); ++i) {
    planes.append(nb::bytes(partial.plane(i).data(), partial.plane(i).size_bytes()));
  }
  return nb::make_tuple(static_cast<int>(partial.reduction()), partial.given_mean(),
                        std::vector(partial.shape().begin(), partial.shape().end()), planes);
}

void unpack(Partial& self, const nb::tuple& packed) {
  Partial partial(static_cast<api::Reduction>(nb::cast<int>(packed[0])), nb::cast<bool>(packed[1]),
                  nb::cast<std::vector<std::int64_t>>(packed[2]));
  for (int i = 0; i < partial.planes(); ++i) {
    const auto bytes = nb::cast<nb::bytes>(packed[3][i]);
    if (bytes.size() != partial.plane(i).size_bytes()) core::fail("a partial state is damaged");
    std::memcpy(partial.plane(i).data(), bytes.data(), bytes.size());
  }
  new (&self) Partial(std::move(partial));
}

void bind_partial(nb::module_& module) {
  nb::class_<Partial>(module, "Partial")
      .def_static("of", partial_of, "name"_a, "x"_a, "axis"_a, "mean"_a.none())
      .def("copy", [](const Partial& self) { return self; })
      .def("merge", &Partial::merge)
      .def("finish",
           [](const Partial& self, int result, double correction, nb::handle dtype) {
             return result_of(self.shape(), parse_dtype(dtype), [&](const MutableView& out) {
               self.finish(result, correction, out);
             });
           })
      .def("__sizeof__",
           [](const Partial& self) { return self.planes() * self.plane(0).size_bytes(); })
      .def("__getstate__", pack)
      .def("__setstate__", unpack);
}

}  // namespace

void bind_states(nb::module_& module) {
  bind_moments(module);
  bind_partial(module);
}

}  // namespace axisfold::python
