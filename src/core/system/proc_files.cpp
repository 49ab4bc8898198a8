#include "core/system/proc_files.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace axisfold::core {
namespace {

/// Version 2 keeps "quota period" in one file, and version 1 in two. "max" and -1 mean no quota.
std::optional<int> quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp(quota / period, 1.0, 1e6));
}

}  // namespace

std::optional<int> control_group_quota(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(root + "proc/self/cgroup");
  // Each line is "id:controllers:path". Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount = root + (controllers.empty() ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (;; path.resize(path.rfind('/'))) {
      if (const auto quota = quota_in(mount + path)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

bool forked_without_exec(const std::string& root) {
  constexpr unsigned kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC
  std::string stat;
  std::getline(std::ifstream(root + "proc/self/stat"), stat);
  // The flags are the seventh field after the name, which may itself hold spaces and brackets.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 6; ++i) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

}  // namespace axisfold::core
