#include "recent_plans.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>

#include "api/complex.hpp"
#include "api/reduce.hpp"
#include "api/values.hpp"
#include "call.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

/// Enough that the few calls of one loop seldom displace each other.
constexpr int kRecentPlanBits = 4;

/// What `shorthand` takes in place of extras.
struct Shorthand {
  std::optional<double> q;
  std::int64_t window = 0;  ///< This and `min_count` are 0 for None.
  std::int64_t min_count = 0;
  bool center = false;

  bool operator==(const Shorthand&) const = default;

  [[nodiscard]] nb::dict as_extras() const {
    nb::dict extras;
    if (q) extras["order"] = nb::make_tuple(*q, "linear");
    if (window > 0) {
      extras["window"] =
          nb::make_tuple(window, min_count > 0 ? min_count : window, center, 0, false);
    }
    return extras;
  }
};

/// Takes None, or an int from 1 to `most`.
bool parse_count(nb::handle given, std::int64_t most, std::int64_t& count) {
  return given.is_none() || (PyLong_CheckExact(given.ptr()) && nb::try_cast(given, count) &&
                             count > 0 && count <= most);
}

/// All that a plan depends on, beside the shape and the strides.
struct PlanKey {
  core::Op op;
  int type_number;
  bool is_byte_swapped;
  core::AxisMask reduced;
  bool keepdims;
  double correction;
  Shorthand shorthand;

  bool operator==(const PlanKey&) const = default;
};

template <class Shape>
std::int64_t elements_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

class RecentPlan {
 public:
  /// `result` is a new array for this call.
  RecentPlan(const PlanKey& key, const RawArray& x, Call& call, ElementType type, nb::handle result)
      : key_(key), shape_(x.shape), strides_(x.strides), result_type_(type) {
    const RawArray raw = raw_array(result);
    result_shape_ = raw.shape;
    result_strides_ = raw.strides;
    const MutableView output = output_view("out", result);
    core::Request request = call.request;
    request.tensors.outputs[0] = &output;
    const core::Problem problem(
        request.extent.is_plain() || request.order != nullptr ? request : request.pass(0));
    prepared_ = &api::host_backend().prepare(problem, arena_);
    may_lack_index_ = api::checks_values_of_x(problem.signature());
  }

  [[nodiscard]] bool serves(const PlanKey& key, const RawArray& x) const {
    return key == key_ && std::ranges::equal(x.shape, shape_) &&
           std::ranges::equal(x.strides, strides_);
  }

  [[nodiscard]] nb::object new_result() const {
    return new_array(result_shape_, result_strides_, result_type_);
  }

  /// Returns false if an output has only NaN, and so no index. That is for the full checks to
  /// report.
  [[nodiscard]] bool run(const RawArray& x, nb::handle result) const {
    core::Addresses addresses;
    addresses[0] = x.data;
    addresses[1] = raw_array(result).data;
    core::Arena scratch(core::Arena::Lifetime::call);
    prepared_->run(addresses, {scratch});
    if (!may_lack_index_) return true;
    const std::span indices(reinterpret_cast<const std::int64_t*>(addresses[1]),
                            elements_of(result_shape_));
    return std::ranges::find(indices, std::numeric_limits<std::int64_t>::max()) == indices.end();
  }

 private:
  PlanKey key_;
  const core::Prepared* prepared_ = nullptr;
  Dims shape_;
  Dims strides_;
  Dims result_shape_;
  Dims result_strides_;
  ElementType result_type_;
  bool may_lack_index_;
  core::Arena arena_{core::Arena::Lifetime::any};
};

/// Whether running a plan is all that the call takes.
bool is_one_step(core::Request request) {
  request.destination = core::Destination::nowhere;
  if (api::needs_real_form(request)) return false;
  return !core::Problem(request).may_not_fit();
}

std::size_t slot_of(const PlanKey& key, std::int64_t elements) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t kind = static_cast<std::uint64_t>(key.op) << 8 | key.type_number;
  return ((kind * kGoldenRatio + key.reduced) * kGoldenRatio + elements) * kGoldenRatio >>
         (64 - kRecentPlanBits);
}

nb::object run_recent_plan(std::string_view name, nb::handle x, const Axes& axes, bool keepdims,
                           double correction, const Shorthand& shorthand) {
  const core::Op op = core::op_named(name, true);
  const RawArray raw = raw_array(x);
  const std::int64_t elements = elements_of(raw.shape);
  const core::Operator& row = core::row_of(op);
  if (elements == 0 || row.results.size() != 1 || row.has(core::kPerElement)) return {};
  const PlanKey key{op,
                    raw.type_number,
                    raw.is_byte_swapped,
                    core::resolve_axes(axes, static_cast<int>(raw.shape.size())),
                    keepdims,
                    correction,
                    shorthand};
  thread_local std::array<std::unique_ptr<RecentPlan>, 1 << kRecentPlanBits> recent;
  std::unique_ptr<RecentPlan>& slot = recent[slot_of(key, elements)];
  // It leaves its slot while it runs, because a signal handler may make a call of its own.
  std::unique_ptr<RecentPlan> plan = std::move(slot);
  nb::object result;
  if (plan && plan->serves(key, raw)) {
    result = plan->new_result();
  } else {
    Call call(name, x, axes, keepdims, correction, shorthand.as_extras());
    ElementType type = call.result_type(0, nb::none());
    // A short window gives NaN, which no integer holds.
    if (shorthand.window > 0 && op != core::Op::nancount &&
        !core::is_float(core::real_part(type.dtype))) {
      type = element_type(DType::float64, x);
    }
    call.request.result = type.dtype;
    if (!is_one_step(call.request)) return {};
    result = call.new_result(type);
    plan = std::make_unique<RecentPlan>(key, raw, call, type, result);
  }
  bool is_complete = false;
  {
    const ReleaseIfLarge release(elements);
    is_complete = plan->run(raw, result);
  }
  slot = std::move(plan);
  return is_complete ? unwrap_scalar(std::move(result)) : nb::object();
}

}  // namespace

nb::object reduce_by_recent_plan(std::string_view name, nb::handle x, const Axes& axes,
                                 bool keepdims, double correction) {
  return run_recent_plan(name, x, axes, keepdims, correction, {});
}

nb::object shorthand(std::string_view name, nb::handle x, nb::handle axis, double correction,
                     nb::handle q, nb::handle window, nb::handle min_count, nb::handle center) {
  Shorthand given{.q = std::nullopt, .center = center.is(Py_True)};
  if (PyFloat_CheckExact(q.ptr())) given.q = nb::cast<double>(q);
  const bool is_plain =
      is_plain_array(x) && (given.q || q.is_none()) && PyBool_Check(center.ptr()) &&
      parse_count(window, std::numeric_limits<std::int64_t>::max(), given.window) &&
      parse_count(min_count, given.window, given.min_count) &&
      (window.is_none() || PyLong_CheckExact(axis.ptr()));
  nb::object result;
  if (is_plain) result = run_recent_plan(name, x, parse_axes(axis), false, correction, given);
  return result ? result : nb::none();
}

}  // namespace axisfold::python
