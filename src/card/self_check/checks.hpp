#pragma once

#include <functional>
#include <string>
#include <vector>

#include "card/self_check/bench.hpp"

namespace axisfold::self_check {

struct Check {
  std::string op;  ///< As `--ops` names it.
  std::string name;
  std::function<void(Bench&)> run;  ///< Throws if a result differs from a plain loop's.
};

/// Every operator, in each dtype and on shapes that reach each kind of tiling.
std::vector<Check> all_checks();

}  // namespace axisfold::self_check
