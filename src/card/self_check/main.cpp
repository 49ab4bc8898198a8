// Runs each operator on device 0, compares it with a plain loop, and prints ReduceAll's times.
//
// Usage: axisfold_self_check [--ops=NAME,...]

#include <cstdio>
#include <set>
#include <sstream>
#include <string>

#include "card/self_check/checks.hpp"
#include "card/self_check/times.hpp"

namespace axisfold::self_check {
namespace {

using Names = std::set<std::string>;

Names chosen_ops(const std::vector<std::string>& arguments, const std::vector<Check>& checks) {
  Names known;
  for (const Check& check : checks) known.insert(check.op);
  Names chosen;
  for (const std::string& argument : arguments) {
    if (!argument.starts_with("--ops=")) {
      throw std::invalid_argument(argument + " is not an option: the only one is --ops=NAME,...");
    }
    std::istringstream list(argument.substr(argument.find('=') + 1));
    for (std::string op; std::getline(list, op, ',');) chosen.insert(op);
  }
  for (const std::string& op : chosen) {
    if (known.contains(op)) continue;
    std::string message = op + " is none of the operators:";
    for (const std::string& name : known) message += " " + name;
    throw std::invalid_argument(message);
  }
  return chosen.empty() ? known : chosen;
}

bool passes(const std::vector<Check>& checks, const Names& ops) {
  axisfoldCardInfo info{};
  require(axisfoldCardGetInfo(&info), "axisfoldCardGetInfo");
  const std::string place =
      (info.isModel ? "the checking model of " : "") + std::string(info.family);
  std::printf("Running on %s: %d cores, with %d bytes of UB each.%s\n", place.c_str(), info.cores,
              info.ubBytes, info.isModel ? " No card is used." : "");
  int passed = 0;
  int skipped = 0;
  int failed = 0;
  for (const Check& check : checks) {
    if (!ops.contains(check.op)) continue;
    // The name comes first, so that it shows where a kernel hangs.
    std::printf("%s: ", check.name.c_str());
    std::fflush(stdout);
    try {
      Bench bench;
      check.run(bench);
      std::printf("ok\n");
      ++passed;
    } catch (const NoKernel& reason) {
      std::printf("skipped (%s)\n", reason.what());
      ++skipped;
    } catch (const std::exception& error) {
      std::printf("FAILED (%s)\n", error.what());
      ++failed;
    }
  }
  if (ops.contains("reduce_all")) failed += print_reduce_all_times(info.isModel);
  const bool success = failed == 0 && passed > 0;
  std::printf("\n[%s] %d passed, %d skipped and %d failed on %s\n", success ? "Success" : "Failure",
              passed, skipped, failed, place.c_str());
  return success;
}

}  // namespace
}  // namespace axisfold::self_check

int main(int argc, char** argv) {
  using namespace axisfold::self_check;
  try {
    const std::vector<Check> checks = all_checks();
    const Names ops = chosen_ops({argv + 1, argv + argc}, checks);
    require(aclInit(nullptr), "aclInit");
    require(aclrtSetDevice(0), "aclrtSetDevice");
    const bool success = passes(checks, ops);
    require(aclrtResetDevice(0), "aclrtResetDevice");
    require(aclFinalize(), "aclFinalize");
    return success ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "axisfold_self_check: %s\n", error.what());
    return 2;
  }
}
