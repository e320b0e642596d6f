#include <format>
#include <print>

#include "base/text.h"
#include "cli/commands.h"
#include "clock/preload_clock.h"
#include "isolation/isolation_manager.h"
#include "isolation/self_cleaning_directory.h"

namespace retrial {
namespace {

constexpr int kExitNoIsolation = 1;

bool HasKernelSetting(const std::string& name, std::initializer_list<std::string_view> values) {
  const Path file = Path("/proc/sys") / ReplaceAll(name, ".", "/");
  return IsOneOf(Trim(TryReadFile(file).value_or("")), values);
}

bool IsInContainer() {
  return std::filesystem::exists("/.dockerenv") || std::filesystem::exists("/run/.containerenv");
}

/// Returns the command that corrects the first kernel setting that blocks a feature, if any does.
std::optional<std::string> FindSysctlRemedy(bool for_namespaces) {
  const struct {
    bool applies;
    std::string name;
    std::initializer_list<std::string_view> blocking_values;
    std::string_view required_value;
  } settings[] = {
      {for_namespaces, "user.max_user_namespaces", {"0"}, "15000"},
      {for_namespaces, "kernel.unprivileged_userns_clone", {"0"}, "1"},
      {for_namespaces && !IsInContainer(),
       "kernel.apparmor_restrict_unprivileged_userns",
       {"1"},
       "0"},
      {true, "kernel.yama.ptrace_scope", {"2"}, "1"},
  };
  for (const auto& [applies, name, blocking_values, required_value] : settings) {
    if (applies && HasKernelSetting(name, blocking_values)) {
      return std::format("sudo sysctl -w {}={}", name, required_value);
    }
  }
  return std::nullopt;
}

std::string GetNamespacesRemedy() {
  if (auto remedy = FindSysctlRemedy(/*for_namespaces=*/true)) return *remedy;
  if (IsInContainer()) {
    return "start the container with --security-opt seccomp=unconfined --security-opt "
           "apparmor=unconfined --security-opt systempaths=unconfined";
  }
  return "use Linux 5.12 or later, with overlayfs, as root or with user namespaces permitted";
}

std::string GetSeccompRemedy() {
  return FindSysctlRemedy(/*for_namespaces=*/false)
      .value_or(
          "use Linux 5.13 or later with landlock in /sys/kernel/security/lsm; a container needs a "
          "profile that permits Landlock");
}

std::string GetVirtualClockRemedy() {
  return FindSysctlRemedy(/*for_namespaces=*/false)
      .value_or(
          "permit process_vm_readv and sock_diag, and set TMPDIR to a directory that is not "
          "mounted noexec");
}

/// Prints the feature's status and, if it is unavailable, the remedy. Returns whether it is
/// available.
bool ReportFeature(std::string_view name, std::string_view description,
                   const std::optional<std::string>& blocker, std::string (*get_remedy)()) {
  std::print("  {:<4} {:<15} {}\n", blocker ? "no" : "yes", name, blocker ? *blocker : description);
  if (blocker) std::print("  {:<4} {:<15} to get it: {}\n", "", "", get_remedy());
  return !blocker;
}

int RunDoctor() {
  const Path working_directory = std::filesystem::current_path();
  const SelfCleaningDirectory library_directory;
  const bool has_namespaces = ReportFeature(
      "namespaces", "each trial has its own network, files and processes",
      IsolationManager::FindUnavailabilityReason(IsolationLevel::kNamespaces, working_directory),
      GetNamespacesRemedy);
  const bool has_seccomp = ReportFeature(
      "seccomp", "connections are checked, and writes go to a private copy",
      IsolationManager::FindUnavailabilityReason(IsolationLevel::kSeccomp, working_directory),
      GetSeccompRemedy);
  const bool has_virtual_clock = ReportFeature(
      "virtual clock", "an idle agent's waits are skipped",
      FindVirtualTimeBlocker(InstallClockLibrary(library_directory.path())), GetVirtualClockRemedy);

  if (!has_namespaces && !has_seccomp) {
    std::print("\n  No isolation level is available, so audits run only with --unsealed.\n");
    return kExitNoIsolation;
  }
  std::print("\n  Audits on this machine use {} isolation and the {} clock.\n",
             GetIsolationLevelName(has_namespaces ? IsolationLevel::kNamespaces
                                                  : IsolationLevel::kSeccomp),
             has_virtual_clock ? "virtual" : "real");
  return 0;
}

}  // namespace

Subcommand AddDoctorCommand(CLI::App& app) {
  CLI::App* parser = app.add_subcommand(
      "doctor", "Show which features this machine supports, and how to enable the others");
  parser->footer("Exit status: 0 if isolation is available, 1 if not.");
  return {parser, RunDoctor};
}

}  // namespace retrial
