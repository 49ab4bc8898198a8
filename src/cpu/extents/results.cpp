#include "cpu/extents/results.hpp"

#include <cstring>
#include <limits>

namespace axisfold::cpu {

Results::Results(const Operands& operands, const Accumulation& accumulation, int64_t max_states,
                 core::Arena& arena)
    : arguments_(accumulation.arguments),
      value_(accumulation.algebra->finisher(accumulation.statistic)),
      values_(arena.take_bytes(max_states * size_of(value_.dtype))),
      flags_(arena.take_bytes(max_states)) {
  if (operands.has(kHasValue)) some_ = accumulation.algebra->finisher(Statistic::some);
  if (operands.may_not_fit) fits_ = accumulation.algebra->finisher(Statistic::every);
}

void Results::finish(const States& states, int64_t count) {
  value_.run(states, count, arguments_, values_);
  if (value_.dtype == DType::float64 && arguments_.min_count > 0) {
    const double least = arguments_.min_count;
    const auto* const counts = reinterpret_cast<const double*>(states[0]);
    auto* const values = reinterpret_cast<double*>(values_);
    for (int64_t i = 0; i < count; ++i) {
      values[i] = counts[i] < least ? std::numeric_limits<double>::quiet_NaN() : values[i];
    }
  }
  if (fits_.run != nullptr) {
    fits_.run(states, count, arguments_, flags_);
    all_fit_ = all_fit_ && std::memchr(flags_, 0, count) == nullptr;
  }
  if (some_.run != nullptr) some_.run(states, count, arguments_, flags_);
}

}  // namespace axisfold::cpu
