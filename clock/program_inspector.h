#pragma once

#include <map>
#include <optional>
#include <string>

#include "clock/clock_mapping.h"
#include "clock/process_tree.h"

namespace retrial::virtual_time {

/// Returns the name of the executable of `process`, in backquotes.
std::string FormatProgramName(pid_t process);

/// Whether `thread` runs a known tool that only waits for a child or serves its parent. Its timers
/// do not affect the job, so it need not be attached to the virtual clock.
bool IsExemptProgram(pid_t thread);

/// Determines which processes are attached to the virtual clock, that is, have mapped SharedClock.
class ProgramInspector {
 public:
  struct AttachmentStatus {
    bool is_attached = false;  ///< Also true for an exempt program.
    /// Why it is not attached. Empty while the process is starting or exiting.
    std::string reason;
  };

  ProgramInspector(Path library, const ClockMapping& clock);

  /// `thread` is any thread of `process` that has not exited.
  AttachmentStatus GetAttachmentStatus(pid_t process, pid_t thread);

  void RemoveExitedProcesses(const std::map<pid_t, Process>& live_processes);

 private:
  bool HasCookie(pid_t thread, uint64_t address) const;
  std::optional<uint64_t> FindMappingAddress(pid_t thread) const;
  std::string DiagnoseMissingLibrary(pid_t thread, bool is_static) const;

  Path library_;
  const ClockMapping& clock_;
  std::map<pid_t, uint64_t> mapping_addresses_;  ///< Of SharedClock, in each attached process.
};

}  // namespace retrial::virtual_time
