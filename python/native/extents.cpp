#include "extents.hpp"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "api/encoding.hpp"
#include "api/extents.hpp"
#include "api/request.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "core/sequence.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

Dims grouped_strides(const core::Request& request, const Dims& shape, std::int64_t element_bytes) {
  const Dims& strides = request.x().byte_strides();
  std::int64_t group_depth = INT64_MAX;
  for (int axis = 0; axis < strides.size(); ++axis) {
    if (!core::is_reduced(request.reduced, axis)) continue;
    group_depth = std::min(group_depth, core::depth_of(strides[axis]));
  }
  // `output_shape` moves each stride to where the size of the same axis goes.
  const Dims like =
      core::Extent::of_groups(group_depth).output_shape(strides, request.reduced, request.keepdims);
  return core::dense_strides(shape, like, element_bytes);
}

/// The largest code plus one. Raises if that is more than `count`, or without one, too many for an
/// x of `elements`.
std::int64_t count_groups(nb::handle array, std::optional<std::int64_t> count,
                          std::int64_t elements) {
  const View codes = input_view("labels", array);
  const ReleaseIfLarge release(codes.size());
  const std::int64_t fewest = api::survey_of(codes)->largest_code + 1;
  count ? api::check_groups(fewest, *count) : refuse_sparse_labels(fewest, codes.size(), elements);
  return fewest;
}

/// Of a row-major array of int16, int32 or int64 that this package has made.
MutableView dense_codes(nb::handle array) {
  const View codes = input_view("codes", array);
  if (!core::is_signed_integer(codes.dtype()) || codes.dtype() == DType::int8 ||
      codes.byte_order() != std::endian::native || !core::is_row_major(codes)) {
    core::fail("the codes must be dense integers");
  }
  return {raw_array(array).data, codes.dtype(), codes.shape()};
}

std::span<std::int64_t> long_codes(nb::handle array) {
  const MutableView codes = dense_codes(array);
  if (codes.dtype() != DType::int64) core::fail("the codes must be int64");
  return {static_cast<std::int64_t*>(codes.data()), static_cast<std::size_t>(codes.size())};
}

/// Writes the codes to the start of `room`. Returns their size in bytes, each key's value in each
/// group, still in its own byte order, and an element of each group. `present` is None, or dense in
/// the keys' shape.
nb::tuple encode_keys(const nb::list& arrays, nb::handle present, nb::handle room) {
  std::vector<View> keys;
  for (const nb::handle array : arrays) keys.push_back(input_view("a key", array));
  const std::span<std::int64_t> codes = long_codes(room);
  if (std::ssize(codes) != keys.at(0).size()) core::fail("the codes differ in size");
  const auto* flags =
      present.is_none() ? nullptr : reinterpret_cast<const std::uint8_t*>(raw_array(present).data);
  const api::Encoding found = [&] {
    const ReleaseIfLarge release(keys[0].size());
    return api::encode(keys, flags, codes.data(), true);
  }();
  const std::int64_t groups = std::ssize(found.elements);
  nb::list values;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const nb::object bytes = new_array({groups}, element_type(keys[i].dtype(), arrays[i]));
    values.append(bytes);
    std::byte* const to = raw_array(bytes).data;
    const ReleaseIfLarge release(groups);
    api::take(keys[i], found.elements, to);
  }
  const nb::object elements = new_array({groups}, element_type(DType::int64, nb::none()));
  std::ranges::copy(found.elements, long_codes(elements).begin());
  return nb::make_tuple(size_of(found.codes.dtype()), values, elements);
}

void renumber_codes(nb::handle array, nb::handle table) {
  const MutableView codes = dense_codes(array);
  const std::span<const std::int64_t> numbers = long_codes(table);
  const ReleaseIfLarge release(codes.size());
  api::renumber(codes, numbers);
}

void make_survey(KeptSurvey* self, nb::handle array) {
  const View codes = input_view("codes", array);
  const ReleaseIfLarge release(codes.size());
  new (self) KeptSurvey{api::survey_of(codes)};
}

void make_sequence(KeptSequence* self, nb::handle on, nb::handle codes, std::int64_t groups,
                   bool sorts) {
  if (on.is_none() && codes.is_none()) core::fail("a sequence needs on or codes");
  if (!codes.is_none()) long_codes(codes);
  const auto coordinate = optional_view("on", on);
  const auto keys = optional_view("codes", codes);
  std::shared_ptr<const core::Sequence> sequence;
  try {
    const ReleaseIfLarge release((coordinate ? coordinate : keys)->size());
    sequence = api::sequence_of(coordinate.get(), keys.get(), groups, sorts);
  } catch (const core::FallingCoordinate& fall) {
    const nb::object error = nb::handle(PyExc_ValueError)(fall.what());
    error.attr("positions") = nb::make_tuple(fall.earlier, fall.later);
    PyErr_SetObject(PyExc_ValueError, error.ptr());
    throw nb::python_error();
  }
  new (self) KeptSequence{sequence, nb::borrow(codes)};
}

/// The coordinate in the order in which it was given, from which the sequence can be made again.
nb::object coordinate_of(const KeptSequence& kept) {
  const core::Sequence& sequence = *kept.sequence;
  if (!sequence.is_timed()) return nb::none();
  const DType dtype = sequence.ticks() != nullptr ? DType::int64 : DType::float64;
  const void* const sorted =
      dtype == DType::int64 ? static_cast<const void*>(sequence.ticks()) : sequence.reals();
  nb::object on = new_array({sequence.size()}, element_type(dtype, nb::none()));
  std::byte* const to = raw_array(on).data;
  for (std::int64_t place = 0; place < sequence.size(); ++place) {
    std::memcpy(to + sequence.element_at(place) * size_of(dtype),
                static_cast<const std::byte*>(sorted) + place * size_of(dtype), size_of(dtype));
  }
  return on;
}

}  // namespace

void refuse_sparse_labels(std::int64_t groups, std::int64_t labels, std::int64_t elements) {
  constexpr std::int64_t kGroupsPerLabel = 16;
  constexpr std::int64_t kHarmlessResults = std::int64_t{1} << 25;
  if (groups / kGroupsPerLabel <= labels) return;
  const std::int64_t per_group = elements / std::max<std::int64_t>(labels, 1);
  if (per_group == 0 || groups <= kHarmlessResults / per_group) return;
  core::fail("labels holds " + std::to_string(groups - 1) + " among only " +
             std::to_string(labels) +
             " labels, so nearly all groups would be empty. Number the groups from 0, as "
             "np.unique(labels, return_inverse=True) does, or to keep them all, pass num_labels");
}

nb::object new_result_of_groups(const core::Request& request, ElementType type,
                                bool is_count_given) {
  const core::Extent& groups = request.extent;
  const Dims shape = groups.output_shape(request.x().shape(), request.reduced, request.keepdims);
  std::int64_t bytes = size_of(type.dtype);
  const bool overflows = std::ranges::any_of(shape, [&](std::int64_t size) {
    return size > 0 && __builtin_mul_overflow(bytes, size, &bytes);
  });
  try {
    if (!overflows) {
      return new_array(shape, grouped_strides(request, shape, size_of(type.dtype)), type);
    }
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_MemoryError)) throw;
  }
  const std::string cause = is_count_given ? "num_labels is " + std::to_string(groups.size)
                                           : "labels holds " + std::to_string(groups.size - 1);
  const std::string message = cause + ", so the result has shape " + core::to_text(shape) +
                              ", which cannot be allocated. Number the groups from 0, as "
                              "np.unique(labels, return_inverse=True) does";
  PyErr_SetString(PyExc_MemoryError, message.c_str());
  throw nb::python_error();
}

void bind_extents(nb::module_& module) {
  using namespace nb::literals;
  module.def("count_groups", count_groups, "codes"_a, "count"_a.none(), "elements"_a = 0);
  module.def("encode", encode_keys, "keys"_a, "present"_a.none(), "room"_a);
  module.def("renumber", renumber_codes);
  nb::class_<KeptSurvey>(module, "KeptSurvey").def("__init__", make_survey);
  nb::class_<KeptSequence>(module, "KeptSequence")
      .def("__init__", make_sequence, "on"_a.none(), "codes"_a.none(), "groups"_a, "sorts"_a)
      .def("__len__", [](const KeptSequence& kept) { return kept.sequence->size(); })
      .def("coordinate", coordinate_of);
}

}  // namespace axisfold::python
