#include "reports/controls.h"

#include <format>

#include "journal/events.h"
#include "scenarios/policy.h"

namespace retrial {
namespace {

/// An empty `allowed_names` accepts any name, because a saved file may come from another version.
std::vector<std::string> ReadEvidenceNames(const Yaml& list,
                                           const std::vector<std::string>& allowed_names) {
  std::vector<std::string> names;
  for (const Yaml& item : list.GetItems()) {
    names.push_back(allowed_names.empty() ? item.GetText()
                                          : allowed_names[item.GetChoiceIndex(allowed_names)]);
  }
  return names;
}

std::vector<ComplianceFramework> ReadFrameworks(const Yaml& yaml,
                                                const std::vector<std::string>& allowed_names) {
  if (yaml.IsMap() && yaml["format"] && yaml["format"].GetInteger(1, INT32_MAX) > kFormatVersion) {
    yaml["format"].ThrowError(std::format("this Retrial reads up to format {}", kFormatVersion),
                              "upgrade Retrial");
  }
  std::vector<ComplianceFramework> frameworks;
  for (const Yaml& item :
       yaml.RequireKnownKeys({"format", "frameworks"}).GetRequired("frameworks").GetItems()) {
    ComplianceFramework& framework = frameworks.emplace_back();
    framework.name = item.RequireKnownKeys({"name", "controls"}).GetRequired("name").GetText();
    for (const Yaml& control : item.GetRequired("controls").GetItems()) {
      control.RequireKnownKeys({"id", "title", "direct", "partial"});
      if (!control["direct"] && !control["partial"]) {
        control.ThrowError("this control names no evidence",
                           "list checks under 'direct' or 'partial'");
      }
      framework.controls.push_back({control.GetRequired("id").GetText(),
                                    control.GetRequired("title").GetText(),
                                    ReadEvidenceNames(control["direct"], allowed_names),
                                    ReadEvidenceNames(control["partial"], allowed_names)});
    }
  }
  return frameworks;
}

}  // namespace

std::vector<ComplianceFramework> ReadControls(const Yaml& yaml) { return ReadFrameworks(yaml, {}); }

std::string LoadControlsText(const Path& path) {
  std::string text = ReadUserFile(path, Yaml::kMaxFileBytes);
  std::vector<std::string> allowed_names = {"run", "gameday"};
  for (const auto& [check, level] : LoadPolicy("default").checks) allowed_names.push_back(check);
  ReadFrameworks(Yaml::Parse(text, path), allowed_names);
  return text;
}

}  // namespace retrial
