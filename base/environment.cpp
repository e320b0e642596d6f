#include "base/environment.h"

#include <unistd.h>

#include <string_view>

namespace retrial {

Environment GetInheritedEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

void PrependToVariable(Environment& environment, const std::string& name, const std::string& item,
                       char separator) {
  std::string& value = environment[name];
  value = value.empty() ? item : item + separator + value;
}

}  // namespace retrial
