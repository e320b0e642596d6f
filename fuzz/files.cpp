// Passes the input to the reader for its kind of YAML file, unless it refers to another file.

#include "base/text.h"
#include "fuzz/target.h"
#include "reports/controls.h"
#include "scenarios/job.h"
#include "scenarios/plan.h"
#include "scenarios/policy.h"

namespace retrial {
namespace {

void CheckPolicyRoundTrip(const Yaml& yaml) {
  const std::string saved = SerializePolicy(ReadPolicy(yaml));
  std::string round_tripped;
  try {
    round_tripped = SerializePolicy(ReadPolicy(Yaml::Parse(saved, "saved.yaml")));
  } catch (const ConfigError&) {
    round_tripped = "rejected";
  }
  Require(round_tripped == saved, "a serialized policy round-trips");
}

void ReadJobWithoutOtherFiles(const Yaml& yaml) {
  if (yaml["har"] || yaml["openapi"]) return;
  if (std::ranges::all_of(yaml["scenarios"].GetItems(), &Yaml::IsMap)) ReadJob(yaml, "");
}

}  // namespace

void Fuzz(std::string_view input) {
  const Yaml yaml = Yaml::Parse(std::string(input), "input.yaml");
  if (yaml["phases"]) {
    if (!input.contains("scenario")) ReadPlan(yaml, "");
  } else if (yaml["for"]) {
    ReadButton(yaml);
  } else if (yaml["rules"]) {
    ReadScenario(yaml).EstimateDuration();
  } else if (yaml["frameworks"]) {
    ReadControls(yaml);
  } else if (yaml["name"] || yaml["extends"]) {
    CheckPolicyRoundTrip(yaml);
  } else {
    ReadJobWithoutOtherFiles(yaml);
  }
}

}  // namespace retrial
