#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/files.h"

namespace retrial {

struct Command {
  std::vector<std::string> argv;
  Environment environment;
  Path working_directory;      ///< Empty for the current directory.
  int output_descriptor = -1;  ///< Receives standard output and error; -1 discards them.
};

/// Resolves `name` as a shell does, using the PATH of `environment`.
std::optional<Path> FindProgram(const std::string& name, const Environment& environment);

/// Starts `command` in a new session, with /dev/null as input, default signal handling and no other
/// descriptors. It receives SIGKILL when its parent exits. `before_exec` runs in the child. If it
/// cannot start, the child prints the error and exits with status 127, as a shell does.
pid_t SpawnProcess(const Command& command, const std::function<void()>& before_exec = {});

/// Blocks `signal_numbers` and returns a non-blocking signalfd for them. It also receives signals
/// whose disposition is SIG_IGN.
FileDescriptor CatchSignals(const std::vector<int>& signal_numbers);
struct CaughtSignal {
  int number = 0;
  pid_t sender_pid = 0;  ///< 0 for the kernel, or for a process outside this PID namespace.
};
/// Returns `nullopt` if no signal is pending.
std::optional<CaughtSignal> ReadNextSignal(const FileDescriptor& signals);

/// Lists the descendants of `root`. Orphans are included only if `root` is a subreaper.
std::vector<pid_t> ListDescendants(pid_t root = getpid());

/// Whether any thread of `root` or of its descendants is in state R (runnable) or D (disk wait).
bool IsProcessTreeBusy(pid_t root);

/// Kills and reaps every descendant of this process, including those forked meanwhile.
void KillDescendants();

}  // namespace retrial
