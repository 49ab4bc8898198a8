#pragma once

// Reductions over every axis that return their value: `float v = axisfold::var(x)`.
//
// The result has the dtype that the Python function gives: a float keeps its type, and integers
// give a double, or 64 bits for a sum. The type of a `View` or of a braced list says nothing of its
// elements, so those give a double. `var<double>(x)` chooses another type.
//
// These overload the functions of reductions.hpp, and an overloaded function cannot be passed by
// its bare name. Programs do that, so axisfold.hpp leaves this header out.

#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "axisfold/bound.hpp"
#include "axisfold/containers.hpp"
#include "axisfold/plan.hpp"
#include "axisfold/quantiles.hpp"
#include "axisfold/reductions.hpp"
#include "axisfold/view.hpp"
#include "axisfold/view_or_number.hpp"

namespace axisfold {
namespace detail {

/// As a first member, it stops a list without designators from making its struct. In
/// `sum(x, {totals, {3}})`, the list is then always the output.
struct FieldsByName {
  FieldsByName() {}  // Not defaulted: an aggregate would let a list skip it.
};

}  // namespace detail

/// The fields mean what they do in the other structs of options. One that the function does not
/// take is an error.
struct ValueOptions {
  detail::FieldsByName by_name = {};
  double correction = 0;
  ViewOrNumber mean = std::nullopt;
  std::optional<Bound> initial = std::nullopt;
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;
  std::int64_t min_count = 0;
  double ord = 2;
};

struct QuantileValueOptions {
  detail::FieldsByName by_name = {};
  std::optional<View> where = std::nullopt;
  QuantileMethod method = QuantileMethod::linear;
};

namespace detail {

template <class Input>
auto element_of() {
  if constexpr (Element<Input>) {
    return Input{};
  } else if constexpr (StridedContainer<const Input, const void>) {
    return std::remove_cvref_t<decltype(*layout_of(std::declval<const Input&>()).data)>{};
  } else if constexpr (HasDataAndSize<const Input, const void>) {
    return std::remove_cvref_t<decltype(*std::data(std::declval<const Input&>()))>{};
  } else {
    return double{};
  }
}

template <class Input>
using ElementOf = decltype(element_of<Input>());
template <class Input>
using MeanOf = std::conditional_t<std::is_integral_v<ElementOf<Input>>, double, ElementOf<Input>>;
template <class Input>
using SpreadOf = decltype(std::real(MeanOf<Input>{}));
template <class Input, class T = ElementOf<Input>>
using SumOf = std::conditional_t<!std::is_integral_v<T>, T,
                                 std::conditional_t<std::is_signed_v<T> || std::is_same_v<T, bool>,
                                                    std::int64_t, std::uint64_t>>;

template <class Chosen, class Default>
using ChosenOr = std::conditional_t<std::is_void_v<Chosen>, Default, Chosen>;

template <class Result>
Result value(std::string_view op, const View& input, const ValueOptions& options) {
  Result result{};
  reduce_by_name(op, input, result,
                 {.correction = options.correction,
                  .mean = options.mean,
                  .initial = options.initial,
                  .where = options.where,
                  .weights = options.weights,
                  .min_count = options.min_count,
                  .ord = options.ord});
  return result;
}

}  // namespace detail

[[nodiscard]] inline bool all(const View& input, const ValueOptions& options = {}) {
  return detail::value<bool>("all", input, options);
}
[[nodiscard]] inline bool any(const View& input, const ValueOptions& options = {}) {
  return detail::value<bool>("any", input, options);
}
[[nodiscard]] inline bool all_finite(const View& input, const ValueOptions& options = {}) {
  return detail::value<bool>("all_finite", input, options);
}
[[nodiscard]] inline bool allnan(const View& input, const ValueOptions& options = {}) {
  return detail::value<bool>("allnan", input, options);
}
[[nodiscard]] inline bool anynan(const View& input, const ValueOptions& options = {}) {
  return detail::value<bool>("anynan", input, options);
}
[[nodiscard]] inline bool all_between(const View& input, Bound low, Bound high) {
  bool result = false;
  all_between(input, low, high, result);
  return result;
}

[[nodiscard]] inline std::int64_t nancount(const View& input, const ValueOptions& options = {}) {
  return detail::value<std::int64_t>("nancount", input, options);
}
[[nodiscard]] inline std::int64_t argmin(const View& input, const ValueOptions& options = {}) {
  return detail::value<std::int64_t>("argmin", input, options);
}
[[nodiscard]] inline std::int64_t argmax(const View& input, const ValueOptions& options = {}) {
  return detail::value<std::int64_t>("argmax", input, options);
}
[[nodiscard]] inline std::int64_t nanargmin(const View& input, const ValueOptions& options = {}) {
  return detail::value<std::int64_t>("nanargmin", input, options);
}
[[nodiscard]] inline std::int64_t nanargmax(const View& input, const ValueOptions& options = {}) {
  return detail::value<std::int64_t>("nanargmax", input, options);
}

// With `weights` or a `min_count`, a sum of integers needs a float type: `sum<double>(x, ...)`.

template <class Result = void, class Input = View>
[[nodiscard]] auto sum(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SumOf<Input>>>("sum", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nansum(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SumOf<Input>>>("nansum", input, options);
}

template <class Result = void, class Input = View>
[[nodiscard]] auto mean(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::MeanOf<Input>>>("mean", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanmean(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::MeanOf<Input>>>("nanmean", input, options);
}

template <class Result = void, class Input = View>
[[nodiscard]] auto norm(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SpreadOf<Input>>>("norm", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto var(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SpreadOf<Input>>>("var", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto std(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SpreadOf<Input>>>("std", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanvar(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SpreadOf<Input>>>("nanvar", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanstd(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::SpreadOf<Input>>>("nanstd", input, options);
}

// An extreme has the type of the elements, which a `View` must be told: `max<float>(view)`.

template <class Result = void, class Input = View>
[[nodiscard]] auto min(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::ElementOf<Input>>>("min", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto max(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::ElementOf<Input>>>("max", input, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanmin(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::ElementOf<Input>>>("nanmin", input,
                                                                           options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanmax(const Input& input, const ValueOptions& options = {}) {
  return detail::value<detail::ChosenOr<Result, detail::ElementOf<Input>>>("nanmax", input,
                                                                           options);
}

// These have the type that `quantile_dtype` gives. Name it if that is an integer, or for a `View`.

template <class Result = void, class Input = View>
[[nodiscard]] auto quantile(const Input& input, double q,
                            const QuantileValueOptions& options = {}) {
  detail::ChosenOr<Result, detail::MeanOf<Input>> result{};
  quantile(input, q, result, {.where = options.where, .method = options.method});
  return result;
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanquantile(const Input& input, double q,
                               const QuantileValueOptions& options = {}) {
  detail::ChosenOr<Result, detail::MeanOf<Input>> result{};
  nanquantile(input, q, result, {.where = options.where, .method = options.method});
  return result;
}
template <class Result = void, class Input = View>
[[nodiscard]] auto median(const Input& input, const QuantileValueOptions& options = {}) {
  return quantile<Result>(input, 0.5, options);
}
template <class Result = void, class Input = View>
[[nodiscard]] auto nanmedian(const Input& input, const QuantileValueOptions& options = {}) {
  return nanquantile<Result>(input, 0.5, options);
}

}  // namespace axisfold
