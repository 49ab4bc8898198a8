#pragma once

// What Linux reports about this process. `root` is the folder that holds proc/ and sys/.

#include <optional>
#include <string>

namespace axisfold::core {

/// The tightest CPU quota of the process's control group and its parents, in whole CPUs, rounded
/// down but at least 1.
std::optional<int> control_group_quota(const std::string& root);

bool forked_without_exec(const std::string& root);

}  // namespace axisfold::core
