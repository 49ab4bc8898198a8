#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

namespace axisfold {

/// A limit for `all_between`, or the initial value of `min` or `max`. It keeps a 64-bit integer
/// exact, which a double would not.
class Bound {
 public:
  using Value = std::variant<std::int64_t, std::uint64_t, double>;

  template <std::signed_integral T>
  Bound(T value) : value_(static_cast<std::int64_t>(value)) {}
  template <std::unsigned_integral T>
  Bound(T value) : value_(static_cast<std::uint64_t>(value)) {}
  Bound(double value) : value_(value) {}

  [[nodiscard]] const Value& value() const noexcept { return value_; }

 private:
  Value value_;
};

}  // namespace axisfold
