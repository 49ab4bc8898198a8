#pragma once

// What Linux reports about this process. `root` is the folder that holds proc/ and sys/.

#include <optional>
#include <string>

namespace axisfold::cpu {

/// The tightest CPU quota of the process's control group and its parents, in whole CPUs, rounded
/// down but at least 1.
std::optional<int> cpu_quota(const std::string& root);

/// How many CPUs the calling thread may run on.
int allowed_cpus();

bool forked_without_exec(const std::string& root);

}  // namespace axisfold::cpu
