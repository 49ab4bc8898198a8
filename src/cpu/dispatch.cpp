#include <hwy/targets.h>

#include <array>
#include <cstdlib>
#include <string>

#include "axisfold/error.hpp"
#include "cpu/kernels.hpp"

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

namespace {

struct Candidate {
  const Target* target;
  bool supported;
};

const Target& choose_target() {
  const std::array best_first{
#ifdef AXISFOLD_HAS_avx512
      Candidate{&avx512::kTarget, (hwy::SupportedTargets() & HWY_AVX3) != 0},
#endif
#ifdef AXISFOLD_HAS_avx2
      Candidate{&avx2::kTarget, (hwy::SupportedTargets() & HWY_AVX2) != 0},
#endif
#ifdef AXISFOLD_HAS_ssse3
      Candidate{&ssse3::kTarget, (hwy::SupportedTargets() & HWY_SSSE3) != 0},
#endif
#ifdef AXISFOLD_HAS_neon
      Candidate{&neon::kTarget, true},
#endif
  };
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
