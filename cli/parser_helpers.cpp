#include "cli/parser_helpers.h"

#include "base/text.h"

namespace retrial {

CLI::Option* AddRepeatableOption(CLI::App& parser, const std::string& name,
                                 std::vector<std::string>& values, const std::string& value_name,
                                 const std::string& description) {
  return parser.add_option(name, values, description)
      ->type_name(value_name)
      ->allow_extra_args(false);
}

std::vector<std::string> BuildInvocation(const CLI::App& parser,
                                         std::initializer_list<std::string_view> excluded_options) {
  std::vector<std::string> argv = {"retrial", parser.get_name()};
  for (const CLI::Option* option : parser.get_options()) {
    if (IsOneOf(option->get_name(), excluded_options)) continue;
    for (const std::string& value : option->results()) {
      if (!option->get_positional()) argv.push_back(option->get_name());
      if (option->get_expected_min() > 0) argv.push_back(value);
    }
  }
  return argv;
}

}  // namespace retrial
