#include <unistd.h>

#include <iostream>

#include "tests/integration/clock/probe/probe.h"

namespace probe {
namespace {

/// Wraps each wait case in a check of its duration. It first advances the clock, because an
/// unwrapped absolute wait fails only with a nonzero offset.
ProbeCases GetMeasuredWaitCases() {
  ProbeCases cases = GetWaitCases();
  cases.merge(GetTimerCases());
  for (auto& [name, probe_case] : cases) {
    probe_case = [wait = probe_case] {
      sleep(1000);
      const double start = Now();
      const bool timed_out = wait();
      std::cout << "waited " << Now() - start << " s\n";
      return timed_out && IsWithinTolerance(Now() - start, kWaitSeconds);
    };
  }
  return cases;
}

}  // namespace
}  // namespace probe

int main(int, char** arguments) {
  const std::string name = arguments[1];
  probe::ProbeCases cases = probe::GetMeasuredWaitCases();
  if (name == "list-waits") {
    for (const auto& [case_name, probe_case] : cases) std::cout << case_name << '\n';
    return 0;
  }
  cases.merge(probe::GetLibcSemanticsCases());
  cases.merge(probe::GetHazardCases());
  return cases.at(name)() ? 0 : 1;
}
