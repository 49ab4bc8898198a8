#include "core/operators.hpp"

#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {

Op op_named(std::string_view name, bool any_row) {
  for (std::size_t i = 0; i < kOperators.size(); ++i) {
    if (kOperators[i].name == name && (any_row || kOperators[i].is_public)) {
      return static_cast<Op>(i);
    }
  }
  std::string message = "op is '" + std::string(name) + "', but must be one of:";
  for (const Operator& row : kOperators) {
    if (row.is_public) (message += " ") += row.name;
  }
  fail(message);
}

Op pass_for(const Operator& row, Statistic statistic) {
  for (std::size_t i = 0; i < kOperators.size(); ++i) {
    const Operator& pass = kOperators[i];
    const bool skips_nan = pass.skips_nan || (pass.traits & kMissingIsNan) != 0;
    const bool fits = pass.results.size() == 1 && pass.results[0] == statistic;
    if (row.results.size() == 1 ? pass.name == row.name : fits && skips_nan == row.skips_nan) {
      return static_cast<Op>(i);
    }
  }
  fail(std::string(row.name) + " takes no extent, since no operator gives its " +
       std::string(statistic_name(statistic)) + " alone");
}

std::string_view statistic_name(Statistic statistic) {
#define AXISFOLD_TEXT(name, ...) std::string_view(#name),
  constexpr std::array kNames{AXISFOLD_STATISTICS(AXISFOLD_TEXT)};
#undef AXISFOLD_TEXT
  return kNames.at(static_cast<std::size_t>(statistic));
}

DType default_dtype(Statistic statistic, DType x) {
  switch (type_of(statistic)) {
    case ResultType::truth:
      return DType::boolean;
    case ResultType::count:
    case ResultType::index:
      return DType::int64;
    case ResultType::element:
      return x;
    case ResultType::precise:
      return DType::float64;
    case ResultType::total:
      if (x == DType::boolean || is_signed_integer(x)) return DType::int64;
      if (is_integer(x)) return DType::uint64;
      [[fallthrough]];
    case ResultType::number:
      if (is_complex(x)) return x;
      break;
    case ResultType::real:
      break;
  }
  return is_float(real_part(x)) ? real_part(x) : DType::float64;
}

void check_result_dtype(std::string_view name, DType result, Statistic statistic, DType x) {
  switch (type_of(statistic)) {
    case ResultType::truth:
      if (size_of(result) != 1) fail_dtype(name, result, "bool, int8 or uint8");
      return;
    case ResultType::count:
    case ResultType::index:
    case ResultType::element:
    case ResultType::precise:
      if (const DType wanted = default_dtype(statistic, x); result != wanted) {
        fail_dtype(name, result, name_of(wanted));
      }
      return;
    case ResultType::total:
      if (!is_float(real_part(x)) && !is_float(result)) {
        if (!is_integer(result)) fail_dtype(name, result, "an integer or a float");
        return;
      }
      [[fallthrough]];
    case ResultType::number:
      if (!is_complex(x)) break;
      if (!is_complex(result)) fail_dtype(name, result, "complex64 or complex128, for complex x");
      return;
    case ResultType::real:
      break;
  }
  check_float(name, result);
}

}  // namespace axisfold::core
