#include <cstdlib>
#include <string>

#include "axisfold/error.hpp"
#include "cpu/target.hpp"

#if defined(__x86_64__)
#include "cpu/cpu_features.hpp"
#endif

namespace axisfold::cpu {

namespace avx512 {
extern const Target kTarget;
}
namespace avx2 {
extern const Target kTarget;
}
namespace ssse3 {
extern const Target kTarget;
}
namespace neon {
extern const Target kTarget;
}

std::vector<const Target*> runnable_targets() {
  std::vector<const Target*> targets;
#ifdef AXISFOLD_HAS_avx512
  if (runs_avx512()) targets.push_back(&avx512::kTarget);
#endif
#ifdef AXISFOLD_HAS_avx2
  if (runs_avx2()) targets.push_back(&avx2::kTarget);
#endif
#ifdef AXISFOLD_HAS_ssse3
  if (runs_ssse3()) targets.push_back(&ssse3::kTarget);
#endif
#ifdef AXISFOLD_HAS_neon
  targets.push_back(&neon::kTarget);
#endif
  return targets;
}

namespace {

const Target& choose_target() {
  const char* const variable = std::getenv("AXISFOLD_TARGET");
  const std::string wanted = variable == nullptr ? "" : variable;
  std::string available;
  for (const Target* target : runnable_targets()) {
    if (wanted.empty() || wanted == target->name) return *target;
    available += " " + std::string(target->name);
  }
  if (available.empty()) {
    throw Error(Error::Kind::value,
                "this CPU runs none of the instruction sets that axisfold was built for");
  }
  throw Error(Error::Kind::value,
              "AXISFOLD_TARGET is '" + wanted +
                  "', but this CPU runs only these of the build's instruction sets:" + available);
}

}  // namespace

const Target& active_target() {
  static const Target& target = choose_target();
  return target;
}

}  // namespace axisfold::cpu
