#pragma once

#include <stdexcept>
#include <string>

#include "axisfold/export.hpp"

namespace axisfold {

/// Thrown for a bad argument, before any output is written. The message names the offending value.
class AXISFOLD_API Error : public std::invalid_argument {
 public:
  enum class Kind {
    axis,      ///< An axis is out of range.
    type,      ///< The operation does not take or produce this dtype.
    value,     ///< Any other bad argument, or a size past a limit.
    overflow,  ///< A sum or a product of integers does not fit the result's dtype.
  };

  Error(Kind kind, const std::string& message) : std::invalid_argument(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace axisfold
