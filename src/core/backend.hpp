#pragma once

// The seam between the checks and a device. A call is three steps: check (`Problem`), plan
// (`Backend::prepare`) and run (`Prepared::run`).

#include <string>

#include "core/arena.hpp"
#include "core/problem.hpp"

namespace axisfold::core {

/// A problem that a back end has planned. It is immutable, and refers to none of the problem's
/// views, so it serves any operands of the same layouts, on several threads at once.
class Prepared {
 public:
  /// Takes all its working memory from `scratch` before it writes anything.
  virtual void run(const Addresses& addresses, Arena& scratch) const = 0;
  /// The plan as text, for `explain`.
  [[nodiscard]] virtual std::string describe() const = 0;

 protected:
  ~Prepared() = default;
};

class Backend {
 public:
  /// The result lives in `arena`. Throws for a problem that this back end cannot run.
  virtual const Prepared& prepare(const Problem& problem, Arena& arena) const = 0;

 protected:
  ~Backend() = default;
};

}  // namespace axisfold::core
