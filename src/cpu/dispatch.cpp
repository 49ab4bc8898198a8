#include <hwy/targets.h>

#include <array>
#include <cstdlib>
#include <string>

#include "axisfold/error.hpp"
#include "cpu/kernels.hpp"

namespace axisfold::cpu {

#if HWY_ARCH_X86
namespace avx512 {
extern const Target kTarget;
}
namespace avx2 {
extern const Target kTarget;
}
namespace ssse3 {
extern const Target kTarget;
}
#else
namespace neon {
extern const Target kTarget;
}
#endif

namespace {

struct Candidate {
  const Target* target;
  bool supported;
};

const Target& choose_target() {
#if HWY_ARCH_X86
  const int64_t supported = hwy::SupportedTargets();
  const std::array<Candidate, 3> best_first{{{&avx512::kTarget, (supported & HWY_AVX3) != 0},
                                             {&avx2::kTarget, (supported & HWY_AVX2) != 0},
                                             {&ssse3::kTarget, (supported & HWY_SSSE3) != 0}}};
#else
  const std::array<Candidate, 1> best_first{{{&neon::kTarget, true}}};
#endif
  const char* const variable = std::getenv("AXISFOLD_TARGET");
  const std::string wanted = variable == nullptr ? "" : variable;
  std::string available;
  for (const auto& [target, runs_here] : best_first) {
    if (!runs_here) continue;
    if (wanted.empty() || wanted == target->name) return *target;
    available += " " + std::string(target->name);
  }
  if (available.empty()) throw Error(Error::Kind::value, "axisfold needs a CPU with SSSE3");
  throw Error(Error::Kind::value,
              "AXISFOLD_TARGET is '" + wanted + "', but this CPU runs only:" + available);
}

}  // namespace

const Target& active_target() {
  static const Target& target = choose_target();
  return target;
}

}  // namespace axisfold::cpu
