#pragma once

#include <stdexcept>
#include <string>

namespace axisfold::ascend::model {

/// A kernel broke one of the rules M1 to M17 of docs/internals/ascend-model.md.
class Violation : public std::logic_error {
 public:
  Violation(int rule, const std::string& message) : std::logic_error(message), rule_(rule) {}

  [[nodiscard]] int rule() const noexcept { return rule_; }

 private:
  int rule_;
};

/// Throws a Violation that names the rule, the kernel, the running core and `subject`.
[[noreturn]] void violate(int rule, const std::string& subject, const std::string& fault);

}  // namespace axisfold::ascend::model
