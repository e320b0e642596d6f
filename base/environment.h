#pragma once

#include <map>
#include <string>

namespace retrial {

using Environment = std::map<std::string, std::string>;

/// Returns the environment variables of this process.
Environment GetInheritedEnvironment();

/// Prepends `item` to the list-valued variable `name`, such as LD_PRELOAD.
void PrependToVariable(Environment& environment, const std::string& name, const std::string& item,
                       char separator = ':');

}  // namespace retrial
