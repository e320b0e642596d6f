#include "isolation/isolation_manager.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "base/errors.h"
#include "base/text.h"
#include "isolation/descriptor_passing.h"
#include "isolation/files/copy_view.h"
#include "isolation/files/landlock.h"
#include "isolation/files/mounts.h"
#include "isolation/files/overlay_view.h"
#include "isolation/isolated_trial.h"
#include "isolation/namespace_factory.h"
#include "isolation/self_cleaning_directory.h"
#include "isolation/unisolated_trial.h"

namespace retrial {
namespace {

constexpr int kSupervisorErrorStatus = 4;

TrialPaths ResolveTrialPaths(const IsolationOptions& options, const Path& scratch_directory) {
  const auto resolve_path = [](const Path& path) {
    return path.empty() ? path : ResolveSymlinks(std::filesystem::absolute(path), true);
  };
  const Path home = resolve_path(GetInheritedEnvironment()["HOME"]);
  TrialPaths paths{.working_directory = resolve_path(
                       options.working_directory.empty() ? "." : options.working_directory),
                   .home_directory = IsExistingDirectory(home) && home != "/" ? home : Path(),
                   .temporary_directory = resolve_path(std::filesystem::temp_directory_path()),
                   .output_directory = resolve_path(options.output_directory),
                   .shared_directory = resolve_path(options.shared_directory),
                   .scratch_directory = resolve_path(scratch_directory),
                   .bytecode_directory = resolve_path(scratch_directory) / "bytecode"};
  std::filesystem::create_directory(paths.bytecode_directory);
  return paths;
}

/// Makes a new supervisor terminate when `parent` does. In a pid namespace, the death of process 1
/// kills every other process.
void TerminateWithParent(pid_t parent, IsolationLevel level) {
  setsid();
  prctl(PR_SET_NAME, "trial");  // `pkill retrial` must not match, or the agent survives.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, level == IsolationLevel::kNamespaces ? SIGKILL : SIGTERM);
  // As process 1, the supervisor would ignore SIGTERM until it installs its own handler.
  signal(SIGTERM, [](int number) { _exit(128 + number); });
  // The parent may have exited already. In a new pid namespace, getppid() always returns 0.
  if (!ReadFile("/proc/self/status").contains(std::format("\nPPid:\t{}\n", parent))) {
    _exit(kSupervisorErrorStatus);
  }
}

}  // namespace

std::string_view GetIsolationLevelName(IsolationLevel level) {
  if (level == IsolationLevel::kNamespaces) return "namespaces";
  return level == IsolationLevel::kSeccomp ? "seccomp" : "unsealed";
}

class IsolationManager::State {
 public:
  explicit State(const IsolationOptions& options)
      : options_(options),
        scratch_directory_(options.shared_directory),
        paths_(ResolveTrialPaths(options, scratch_directory_.path())),
        allow_list_(ParseAllowList(options.allow_entries, paths_.working_directory)),
        trust_stores_(paths_.scratch_directory, options.authority_certificate,
                      !allow_list_.empty() || options.level == IsolationLevel::kNone) {}

  IsolationLevel level() const { return level_; }
  const std::string& GetFallbackReason() const { return fallback_reason_; }

  void SelectLevel() {
    if (options_.level) {
      RequireLevel(*options_.level);
    } else if (const auto namespaces_error = TryLevel(IsolationLevel::kNamespaces)) {
      fallback_reason_ = *namespaces_error;
      if (const auto seccomp_error = TryLevel(IsolationLevel::kSeccomp)) {
        throw ConfigError(
            std::format(
                "cannot isolate trials on this machine with namespaces ({}) or with seccomp ({})",
                *namespaces_error, *seccomp_error),
            "`retrial doctor` shows how to enable either; --unsealed runs without isolation, "
            "and the agent can then access the real network and files");
      }
    }
    if (level_ == IsolationLevel::kSeccomp) copy_plan_ = PlanCopy(paths_);
    if (level_ != IsolationLevel::kNone && !allow_list_.services.empty()) {
      relay_.emplace(allow_list_.services);
    }
  }

  /// Selects `level` and runs a self-test trial at it. Returns the error message if that fails.
  std::optional<std::string> TryLevel(IsolationLevel level) {
    level_ = level;
    if (level == IsolationLevel::kNone) return std::nullopt;
    try {
      PrepareLevel();
      RunSelfTest();
      return std::nullopt;
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  pid_t ForkSupervisor(const std::function<int(TrialIsolation&)>& supervise,
                       const std::function<void(const std::exception&)>& report_error) {
    const pid_t parent = getpid();
    const pid_t child = level_ == IsolationLevel::kNamespaces
                            ? namespace_factory_.Fork()
                            : CheckSyscall(fork(), "starting a supervisor");
    if (child != 0) return child;
    int status = kSupervisorErrorStatus;
    try {
      TerminateWithParent(parent, level_);
      status = supervise(*MakeTrial());
    } catch (const std::exception& error) {
      report_error(error);
      KillDescendants();
    }
    _exit(status);
  }

 private:
  void RequireLevel(IsolationLevel level) {
    if (const auto error = TryLevel(level)) {
      throw ConfigError(std::format("--seal {} is not available on this machine: {}",
                                    GetIsolationLevelName(level), *error),
                        "`retrial doctor` shows how to enable it; without --seal, the strongest "
                        "available level is used");
    }
    if (level != IsolationLevel::kNamespaces) fallback_reason_ = "this level was requested";
  }

  void PrepareLevel() {
    if (level_ == IsolationLevel::kSeccomp && GetLandlockVersion() == 0) {
      throw std::runtime_error("Landlock is not available");
    }
    const auto is_project_mount = [&](const Path& mount_point) {
      return IsPathWithin(mount_point.parent_path(), paths_.working_directory);
    };
    filter_.emplace(level_, std::ranges::any_of(ListMountPoints(), is_project_mount));
    if (level_ != IsolationLevel::kNamespaces) return;
    overlay_plan_.emplace(paths_, namespace_factory_.is_host_root());
    // A Unix socket is not connectable through an overlay.
    for (const Path& socket : allow_list_.sockets) {
      overlay_plan_->replacement_files[socket] = socket;
    }
    if (const auto bundle = FindSystemCaBundle()) {
      overlay_plan_->replacement_files[ResolveSymlinks(*bundle, true)] =
          trust_stores_.bundle_path();
    }
  }

  void RunSelfTest() {
    auto sockets = CreateSocketPair();
    const pid_t child = ForkSupervisor(
        [](TrialIsolation& trial) {
          static_cast<IsolatedTrial&>(trial).RunSelfTest();
          return 0;
        },
        [&](const std::exception& error) { SendException(sockets.second.get(), error); });
    sockets.second.Close();
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    RethrowReceivedException(sockets.first.get());
    if (status != 0) throw std::runtime_error("the isolation self-test was killed");
  }

  std::unique_ptr<TrialIsolation> MakeTrial() const {
    if (level_ == IsolationLevel::kNone) {
      return std::make_unique<UnisolatedTrial>(options_, trust_stores_);
    }
    const IsolationResources resources{level_,        paths_,   allow_list_,
                                       trust_stores_, *filter_, relay_ ? &*relay_ : nullptr};
    if (level_ == IsolationLevel::kSeccomp) {
      return std::make_unique<IsolatedTrial>(resources,
                                             std::make_unique<CopyView>(paths_, copy_plan_));
    }
    namespace_factory_.InitializeNamespaces();
    return std::make_unique<IsolatedTrial>(resources,
                                           std::make_unique<OverlayView>(paths_, *overlay_plan_));
  }

  IsolationOptions options_;
  TemporaryDirectory scratch_directory_;
  TrialPaths paths_;
  AllowList allow_list_;
  TrustStores trust_stores_;
  NamespaceFactory namespace_factory_;
  IsolationLevel level_ = IsolationLevel::kNone;
  std::string fallback_reason_;
  std::optional<SyscallFilter> filter_;
  std::optional<OverlayPlan> overlay_plan_;
  std::vector<CopyStep> copy_plan_;
  std::optional<TcpRelay> relay_;
};

IsolationManager::IsolationManager(const IsolationOptions& options)
    : state_(std::make_unique<State>(options)) {
  state_->SelectLevel();
}
IsolationManager::~IsolationManager() = default;

IsolationLevel IsolationManager::level() const { return state_->level(); }
const std::string& IsolationManager::GetFallbackReason() const {
  return state_->GetFallbackReason();
}

pid_t IsolationManager::ForkSupervisor(const std::function<int(TrialIsolation&)>& supervise) {
  return state_->ForkSupervisor(supervise, [](const std::exception& error) {
    std::print(stderr, "retrial: {}\n", error.what());
  });
}

std::optional<std::string> IsolationManager::FindUnavailabilityReason(
    IsolationLevel level, const Path& working_directory) {
  const SelfCleaningDirectory shared_directory;
  return State(
             {.working_directory = working_directory, .shared_directory = shared_directory.path()})
      .TryLevel(level);
}

}  // namespace retrial
