#include "scenarios/policy.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <format>
#include <variant>

#include "base/embedded.h"
#include "base/text.h"
#include "scenarios/check_catalog.h"

namespace retrial {

std::span<const EmbeddedFile> GetBuiltInPolicyFiles();

namespace {

struct FractionSetting {
  double* value;
};

/// Binds a YAML key to a member of Policy, for both reading and writing.
struct Setting {
  std::string_view key;
  std::variant<int*, double*, FractionSetting, bool*, Duration*, Jitter*, std::vector<int>*> member;
};

struct Section {
  std::string_view key;
  std::vector<Setting> settings;
};

std::vector<Section> BindSections(Policy& policy) {
  auto& [name, description, checks, errors, limits, auth, retry_after, stops, retries, backoff,
         breaker] = policy;
  return {
      {"errors",
       {{"permanent", &errors.permanent},
        {"transient", &errors.transient},
        {"unknown", &errors.unknown}}},
      {"watch",
       {{"attempts", &limits.max_attempts},
        {"time", &limits.max_agent_time},
        {"real_time", &limits.max_real_time},
        {"silence", &limits.silence_duration},
        {"real_silence", &limits.real_silence_duration},
        {"hold", &limits.identical_call_timeout},
        {"rerun_after", &limits.rerun_delay},
        {"real_rerun_after", &limits.real_rerun_delay}}},
      {"auth",
       {{"refreshes", &auth.max_refreshes},
        {"dead_credential_calls", &auth.max_dead_credential_calls}}},
      {"retry_after",
       {{"tolerance", &retry_after.tolerance},
        {"late_factor", &retry_after.late_factor},
        {"late_margin", &retry_after.late_margin}}},
      {"stops", {{"exit_status_is_loud", &stops.exit_status_is_failure_signal}}},
      {"retries",
       {{"max_attempts", &retries.max_attempts},
        {"max_unknown_attempts", &retries.max_unknown_attempts},
        {"max_time", &retries.max_time},
        {"timeout", &retries.timeout}}},
      {"backoff",
       {{"growth", &backoff.growth},
        {"base", &backoff.base},
        {"cap", &backoff.cap},
        {"jitter", &backoff.jitter},
        {"noise_fraction", FractionSetting{&backoff.noise_fraction}},
        {"noise", &backoff.noise}}},
      {"breaker",
       {{"outage", &breaker.outage},
        {"error_rate", FractionSetting{&breaker.error_rate}},
        {"pause", &breaker.pause},
        {"probes", &breaker.probe_count}}},
  };
}

void ReadSetting(const Yaml& yaml, int* value) { *value = yaml.GetInteger(0, 100'000); }
void ReadSetting(const Yaml& yaml, double* value) { *value = yaml.GetNumber(1, 1000); }
void ReadSetting(const Yaml& yaml, FractionSetting fraction) {
  *fraction.value = yaml.GetFraction();
}
void ReadSetting(const Yaml& yaml, bool* value) { *value = yaml.GetBool(); }
void ReadSetting(const Yaml& yaml, Duration* value) { *value = yaml.GetDuration(); }
void ReadSetting(const Yaml& yaml, Jitter* value) { *value = yaml.GetEnum<Jitter>(); }
void ReadSetting(const Yaml& yaml, std::vector<int>* statuses) {
  statuses->clear();
  for (const Yaml& status : yaml.GetItems()) statuses->push_back(status.GetInteger(400, 599));
}

void EmitSetting(YAML::Emitter& emitter, const int* value) { emitter << *value; }
void EmitSetting(YAML::Emitter& emitter, const double* value) {
  emitter << std::format("{}", *value);
}
void EmitSetting(YAML::Emitter& emitter, FractionSetting fraction) {
  EmitSetting(emitter, fraction.value);
}
void EmitSetting(YAML::Emitter& emitter, const bool* value) { emitter << *value; }
void EmitSetting(YAML::Emitter& emitter, const Jitter* value) { emitter << GetWireName(*value); }
void EmitSetting(YAML::Emitter& emitter, const Duration* value) {
  const std::string rounded = FormatDuration(*value);
  emitter << (ParseDuration(rounded) == *value ? rounded : std::format("{}us", value->count()));
}
void EmitSetting(YAML::Emitter& emitter, const std::vector<int>* statuses) {
  emitter << YAML::Flow << YAML::BeginSeq;
  for (const int status : *statuses) emitter << status;
  emitter << YAML::EndSeq;
}

void ReadCheckLevels(const Yaml& yaml, Policy& policy) {
  if (policy.checks.empty()) {  // The default policy, in which an unlisted check is advisory.
    for (const CheckCatalogEntry& entry : GetCheckCatalog()) {
      policy.checks.emplace_back(entry.id, CheckLevel::kAdvisory);
    }
  }
  std::vector<std::string_view> check_ids;
  check_ids.reserve(policy.checks.size());
  for (const auto& check : policy.checks) check_ids.emplace_back(check.first);
  yaml.RequireKnownKeys(check_ids).RequireValues();
  for (auto& [id, level] : policy.checks) {
    // YAML 1.1 tools rewrite a bare `off` as `false`.
    if (yaml[id]) {
      level = ToLower(yaml[id].GetText()) == "false" ? CheckLevel::kOff
                                                     : yaml[id].GetEnum<CheckLevel>();
    }
  }
}

void RejectOverlappingErrors(const Yaml& yaml, const Policy::Errors& errors) {
  std::vector<int> statuses = errors.permanent;
  statuses.insert(statuses.end(), errors.transient.begin(), errors.transient.end());
  statuses.insert(statuses.end(), errors.unknown.begin(), errors.unknown.end());
  std::ranges::sort(statuses);
  const auto duplicate = std::ranges::adjacent_find(statuses);
  if (duplicate == statuses.end()) return;
  yaml.ThrowError(std::format("status {} is listed twice", *duplicate),
                  "an omitted list is inherited; set that list too, without the status");
}

Policy ReadPolicyOverrides(Policy policy, const Yaml& yaml) {
  const std::vector<Section> sections = BindSections(policy);
  std::vector<std::string_view> keys = {"name", "description", "extends", "checks"};
  for (const Section& section : sections) keys.push_back(section.key);
  yaml.RequireKnownKeys(keys);

  policy.name = yaml["name"] ? yaml["name"].GetText() : Path(yaml.location().file).stem().string();
  policy.description = yaml["description"] ? Trim(yaml["description"].GetText()) : "";
  ReadCheckLevels(yaml["checks"], policy);
  for (const Section& section : sections) {
    keys.clear();
    for (const Setting& setting : section.settings) keys.push_back(setting.key);
    yaml[section.key].RequireKnownKeys(keys).RequireValues();
    for (const Setting& setting : section.settings) {
      const Yaml value = yaml[section.key][setting.key];
      if (value) std::visit([&](auto member) { ReadSetting(value, member); }, setting.member);
    }
  }
  RejectOverlappingErrors(yaml["errors"], policy.errors);
  return policy;
}

std::vector<std::string> ListBuiltInPolicyNames() {
  std::vector<std::string> names = {"default"};
  for (const auto& file : GetBuiltInPolicyFiles()) {
    if (Path(file.name).stem() != "default") names.push_back(Path(file.name).stem());
  }
  return names;
}

Policy LoadBuiltInPolicy(const std::string& name) {
  const auto file = std::ranges::find(GetBuiltInPolicyFiles(), name + ".yaml", &EmbeddedFile::name);
  const Yaml yaml = Yaml::Parse(std::string(file->content), name);
  return name == "default" ? ReadPolicyOverrides({}, yaml) : ReadPolicy(yaml);
}

}  // namespace

CheckLevel Policy::GetCheckLevel(std::string_view check) const {
  for (const auto& [id, level] : checks) {
    if (id == check) return level;
  }
  return CheckLevel::kOff;
}

std::vector<Policy> GetBuiltInPolicies() {
  std::vector<Policy> policies;
  for (const std::string& name : ListBuiltInPolicyNames()) {
    policies.push_back(LoadBuiltInPolicy(name));
  }
  return policies;
}

Policy ReadPolicy(const Yaml& yaml) {
  const std::vector<std::string> names = ListBuiltInPolicyNames();
  return ReadPolicyOverrides(
      LoadBuiltInPolicy(names[yaml["extends"] ? yaml["extends"].GetChoiceIndex(names) : 0]), yaml);
}

Policy LoadPolicy(const std::string& name_or_file) {
  const std::vector<std::string> names = ListBuiltInPolicyNames();
  if (std::ranges::find(names, name_or_file) != names.end()) return LoadBuiltInPolicy(name_or_file);
  if (name_or_file.find_first_of("./") == std::string::npos &&
      !std::filesystem::exists(name_or_file)) {
    const std::vector<std::string_view> choices(names.begin(), names.end());
    throw ConfigError(std::format("there is no policy or file called '{}'", name_or_file),
                      FormatSpellingHint(name_or_file, choices));
  }
  const Yaml yaml = Yaml::Load(name_or_file);
  if (!yaml) {
    yaml.ThrowError("this policy is empty", "write 'extends: default' if that is what you mean");
  }
  return ReadPolicy(yaml);
}

std::string ReadCheckId(const Yaml& yaml) {
  static const std::vector<std::string> kIds = [] {
    std::vector<std::string> ids;
    for (const auto& [id, level] : LoadBuiltInPolicy("default").checks) ids.push_back(id);
    return ids;
  }();
  return kIds[yaml.GetChoiceIndex(kIds)];
}

std::string SerializePolicy(const Policy& policy) {
  Policy copy = policy;
  YAML::Emitter emitter;
  emitter << YAML::BeginMap;
  emitter << "name" << YAML::DoubleQuoted << policy.name;
  emitter << "description" << YAML::DoubleQuoted << policy.description;
  emitter << "checks" << YAML::BeginMap;
  for (const auto& [id, level] : policy.checks) emitter << id << GetWireName(level);
  emitter << YAML::EndMap;
  for (const Section& section : BindSections(copy)) {
    emitter << std::string(section.key) << YAML::BeginMap;
    for (const Setting& setting : section.settings) {
      emitter << std::string(setting.key);
      std::visit([&](auto member) { EmitSetting(emitter, member); }, setting.member);
    }
    emitter << YAML::EndMap;
  }
  emitter << YAML::EndMap;
  return std::string(emitter.c_str()) + "\n";
}

}  // namespace retrial
