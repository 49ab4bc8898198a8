#include "groups.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "api/groups.hpp"
#include "arrays.hpp"
#include "core/checks.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

using namespace nb::literals;

/// The arguments that every function of groups takes, checked, with the labels read.
class GroupArguments {
 public:
  GroupArguments(std::string_view name, nb::handle x, nb::handle labels, nb::handle axis,
                 nb::handle num_labels, double correction)
      : array_(x),
        x_(input_view("x", x)),
        labels_(input_view("labels", labels)),
        grouping_(core::group_op_named(name), x_, labels_, parse_axes(axis), correction),
        is_count_given_(!num_labels.is_none()) {
    if (is_count_given_) shape_ = shape_for(nb::cast<std::int64_t>(num_labels));
    {
      const ReleaseIfLarge release(labels_.size());
      call_.emplace(grouping_);
    }
    if (!is_count_given_) shape_ = shape_for(call().fewest_groups());
    call().check_groups(groups());
  }

  [[nodiscard]] const api::GroupCall& call() const { return *call_; }  // NOLINT(*-optional-access)
  [[nodiscard]] std::int64_t groups() const { return shape_[shape_.size() - 1]; }
  [[nodiscard]] std::int64_t elements() const { return std::max(x_.size(), groups()); }

  /// Its axes lie in the order of x's memory. The groups take the innermost reduced axis's place.
  [[nodiscard]] nb::object new_result() const {
    const ElementType type = element_type(grouping_.default_dtype(), array_);
    std::int64_t bytes = size_of(type.dtype);
    for (const std::int64_t size : shape_) {
      if (size > 0 && __builtin_mul_overflow(bytes, size, &bytes)) fail_allocation();
    }
    try {
      return new_array(shape_, result_strides(size_of(type.dtype)), type);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_MemoryError)) throw;
    }
    fail_allocation();
  }

 private:
  [[nodiscard]] Dims shape_for(std::int64_t groups) const {
    return core::grouped_shape(x_.shape(), grouping_.reduced(), groups);
  }

  [[nodiscard]] Dims result_strides(std::int64_t element_bytes) const {
    constexpr std::int64_t kOutermost = std::numeric_limits<std::int64_t>::max();
    Dims depths;
    std::int64_t group_depth = kOutermost;
    for (int axis = 0; axis < x_.rank(); ++axis) {
      const std::int64_t stride = std::abs(x_.byte_strides()[axis]);
      const std::int64_t depth = stride == 0 ? kOutermost : stride;
      if (core::is_reduced(grouping_.reduced(), axis)) {
        group_depth = std::min(group_depth, depth);
      } else {
        depths.push_back(depth);
      }
    }
    depths.push_back(group_depth);
    Dims strides;
    for (int axis = 0; axis < depths.size(); ++axis) {
      strides.push_back(element_bytes);
      for (int other = 0; other < depths.size(); ++other) {
        if (depths[other] < depths[axis] || (depths[other] == depths[axis] && other > axis)) {
          strides[axis] *= std::max<std::int64_t>(shape_[other], 1);
        }
      }
    }
    return strides;
  }

  [[noreturn]] void fail_allocation() const {
    const std::string cause = is_count_given_ ? "num_labels is " + std::to_string(groups())
                                              : "labels holds " + std::to_string(groups() - 1);
    const std::string message = cause + ", so the result has shape " + core::to_text(shape_) +
                                ", which cannot be allocated. Number the groups from 0, as "
                                "np.unique(labels, return_inverse=True) does";
    PyErr_SetString(PyExc_MemoryError, message.c_str());
    throw nb::python_error();
  }

  nb::handle array_;
  View x_;
  View labels_;
  core::Grouping grouping_;
  bool is_count_given_;
  std::optional<api::GroupCall> call_;
  Dims shape_;
};

nb::object reduce_groups(const GroupArguments& arguments) {
  nb::object result = arguments.new_result();
  const MutableView output = output_view("out", result);
  {
    const ReleaseIfLarge release(std::max(arguments.elements(), output.size()));
    arguments.call().write(output);
  }
  return result;
}

std::string explain_groups(const GroupArguments& arguments) {
  const nb::object result = arguments.new_result();
  return arguments.call().describe(output_view("out", result));
}

api::State state_of_groups(const GroupArguments& arguments) {
  const ReleaseIfLarge release(arguments.elements());
  api::State state = arguments.call().state(arguments.groups());
  state.shrink();
  return state;
}

api::State merge_groups(const std::vector<const api::State*>& states,
                        const std::vector<std::int64_t>& firsts, std::int64_t groups) {
  const ReleaseIfLarge release(std::max(states.at(0)->size(), groups));
  api::State total = api::merge_groups(states, firsts, groups);
  total.shrink();
  return total;
}

/// The largest label plus one. Raises if that is more than `num_labels`, unless that is None.
std::int64_t fewest_groups(nb::handle array, nb::handle num_labels) {
  const View labels = input_view("labels", array);
  const core::Grouping grouping = core::Grouping::of_labels(labels);
  const std::int64_t allowed = num_labels.is_none() ? std::numeric_limits<std::int64_t>::max()
                                                    : nb::cast<std::int64_t>(num_labels);
  const ReleaseIfLarge release(labels.size());
  const api::GroupCall call(grouping);
  call.check_groups(allowed);
  return call.fewest_groups();
}

/// Raises what the call would for its dtypes and shapes, and reads no element. Returns the dtype
/// of its result.
nb::object check_groups(std::string_view name, nb::handle x, nb::handle labels, nb::handle axis,
                        double correction) {
  const View input = input_view("x", x);
  const View label_view = input_view("labels", labels);
  const core::Grouping grouping(core::group_op_named(name), input, label_view, parse_axes(axis),
                                correction);
  return new_array({0}, element_type(grouping.default_dtype(), x)).attr("dtype");
}

template <auto kFunction>
void define_with_group_arguments(nb::module_& module, const char* function) {
  module.def(
      function,
      [](std::string_view name, nb::handle x, nb::handle labels, nb::handle axis,
         nb::handle num_labels, double correction) {
        return kFunction(GroupArguments(name, x, labels, axis, num_labels, correction));
      },
      "name"_a, "x"_a, "labels"_a, "axis"_a.none(), "num_labels"_a.none(), "correction"_a);
}

}  // namespace

void bind_groups(nb::module_& module) {
  define_with_group_arguments<reduce_groups>(module, "reduce_groups");
  define_with_group_arguments<explain_groups>(module, "explain_groups");
  define_with_group_arguments<state_of_groups>(module, "state_of_groups");
  module.def("merge_groups", merge_groups);
  module.def("fewest_groups", fewest_groups, "labels"_a, "num_labels"_a.none());
  module.def("check_groups", check_groups, "name"_a, "x"_a, "labels"_a, "axis"_a.none(),
             "correction"_a);
}

}  // namespace axisfold::python
