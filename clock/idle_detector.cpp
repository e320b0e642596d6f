#include "clock/idle_detector.h"

#include "base/text.h"
#include "clock/file_locks.h"
#include "clock/signal_timers.h"

namespace retrial::virtual_time {
namespace {

using Outcome = Inspection::Outcome;

/// Returns the thread group leader or, if that has exited, another thread. 0 if all have exited.
pid_t FindLiveThread(pid_t id, Process& process) {
  const auto leader = process.threads.find(id);
  if (leader != process.threads.end() && !leader->second.has_exited()) return id;
  for (const auto& [thread_id, thread] : process.threads) {
    if (!thread.has_exited()) return thread_id;
  }
  return 0;
}

std::map<pid_t, WaitSlot*> GetWaitSlotsByThread(const ClockMapping& clock) {
  std::map<pid_t, WaitSlot*> slots;
  for (WaitSlot& slot : clock->waits.used()) {
    if (slot.deadline > WaitSlot::kNotWaiting) slots[slot.owner] = &slot;
  }
  return slots;
}

/// The system call number is not sufficient: open can also block on a lease or on a network file
/// system.
bool IsOpeningFifo(pid_t thread) {
  ProcFile wchan(thread, thread, "wchan");
  return IsOneOf(wchan.Read().value_or(""), {"wait_for_partner", "fifo_open"});
}

/// Returns why the wait of `thread` prevents a jump, or an empty string if it does not.
std::string_view DescribeUnskippableWait(pid_t thread, ThreadState state, bool has_deadline,
                                         const std::map<pid_t, pid_t>& live_threads) {
  constexpr std::string_view kUninterceptedTimeout = "is in a timed wait that bypasses libc";
  switch (state) {
    case ThreadState::kUninspectable:
      return "cannot be inspected";
    case ThreadState::kOtherWait:
      return IsOpeningFifo(thread)
                 ? ""
                 : "is blocked in a system call that an external event may complete";
    case ThreadState::kLockWait:
      return IsLockHeldInTree(thread, live_threads) ? ""
                                                    : "waits for a file lock that is held outside";
    case ThreadState::kTimedWait:
    case ThreadState::kTimedEpollWait:
      return has_deadline || IsExemptProgram(thread) ? "" : kUninterceptedTimeout;
    case ThreadState::kSleeping:
      // Also in an exempt program: Go's scheduler sleeps briefly while it has work to distribute.
      return has_deadline ? "" : kUninterceptedTimeout;
    default:
      return {};
  }
}

}  // namespace

IdleDetector::IdleDetector(const Path& library, const ClockMapping& clock, const ClockHost& host)
    : clock_(clock), program_inspector_(library, clock), socket_inspector_(host) {}

Inspection IdleDetector::InspectTree() {
  // Fast path: while the agent is busy, each inspection reads only this file.
  Thread* last_busy_thread = tree_.FindThread(last_busy_thread_.first, last_busy_thread_.second);
  if (last_busy_thread != nullptr && last_busy_thread->IsRunnable()) {
    return {.outcome = Outcome::kBusy};
  }
  if (tree_.Refresh()) return {.outcome = Outcome::kChanging};

  // Sockets and timers are inspected before threads, so that any event they have delivered by now
  // has already made a thread runnable.
  const LiveThreadMap live_threads = ListLiveThreads();
  std::vector<uint64_t> scan_key = ComputeDescriptorScanKey(live_threads);
  if (scan_key != descriptor_scan_key_) {
    descriptor_scan_key_.clear();
    ScanDescriptors(live_threads);
  }
  const SocketInspector::Status socket_status = socket_inspector_.InspectSockets();
  Inspection inspection = {.outcome = Outcome::kIdle};
  inspection.timers.emplace(timer_descriptors_, clock_);
  inspection.earliest_deadline =
      std::min(GetNextSignalTimerDeadline(clock_), inspection.timers->GetNextDeadline());
  const std::optional<pid_t> timer_owner = inspection.timers->inaccessible_timer_owner()
                                               ? inspection.timers->inaccessible_timer_owner()
                                               : FindKernelTimerOwner(clock_, tree_);

  if (!InspectThreads(live_threads, inspection)) return {.outcome = Outcome::kBusy};
  const std::optional<std::string> unattached_reason = FindUnattachedProcess(live_threads);
  if (tree_.HasAnyThreadRunSinceRefresh()) return {.outcome = Outcome::kChanging};
  // No thread ran, so the descriptors did not change during the scan, and it can be cached.
  descriptor_scan_key_ = std::move(scan_key);

  if (socket_status.has_data_in_flight) inspection.reason = "bytes are in flight";
  if (timer_owner) {
    inspection.reason = FormatProgramName(*timer_owner) + " has armed a kernel timer";
  }
  if (socket_status.external_connection) inspection.reason = *socket_status.external_connection;
  if (unattached_reason) inspection.reason = *unattached_reason;
  if (!inspection.reason.empty()) inspection.outcome = Outcome::kBlocked;
  // Before Linux 6.2 there is no descriptor count, and only a new scan detects a close.
  if (inspection.outcome == Outcome::kBlocked) descriptor_scan_key_.clear();
  return inspection;
}

IdleDetector::LiveThreadMap IdleDetector::ListLiveThreads() {
  LiveThreadMap live_threads;
  for (auto& [id, process] : tree_.processes()) {
    if (const pid_t thread = FindLiveThread(id, process)) live_threads[id] = thread;
  }
  return live_threads;
}

/// Returns a value that changes when the descriptors may have changed. Scanning them every time
/// would double the cost of a jump. The preload library counts new connections, and the descriptor
/// count reveals those that bypassed it.
std::vector<uint64_t> IdleDetector::ComputeDescriptorScanKey(
    const LiveThreadMap& live_threads) const {
  std::vector<uint64_t> scan_key = {clock_->descriptor_change_count};
  for (const auto& [process, thread] : live_threads) {
    scan_key.push_back(thread);
    scan_key.push_back(CountOpenFiles(thread));
  }
  return scan_key;
}

void IdleDetector::ScanDescriptors(const LiveThreadMap& live_threads) {
  OpenFiles files;
  for (const auto& [process, thread] : live_threads) files.AddFilesOfProcess(process, thread);
  timer_descriptors_ = std::move(files.timers);
  socket_inspector_.SetSockets(std::move(files.sockets));
}

/// Returns false if any thread is busy.
bool IdleDetector::InspectThreads(const LiveThreadMap& live_threads, Inspection& inspection) {
  const std::map<pid_t, WaitSlot*> slots = GetWaitSlotsByThread(clock_);
  for (auto& [process_id, process] : tree_.processes()) {
    for (auto& [id, thread] : process.threads) {
      const ThreadState state = thread.ReadState();
      if (state == ThreadState::kBusy) {
        last_busy_thread_ = {process_id, id};
        return false;
      }
      if (state == ThreadState::kExited) continue;
      const auto slot = slots.find(id);
      const Nanoseconds deadline = slot == slots.end() ? 0 : slot->second->deadline.load();
      if (deadline > 0) {
        inspection.waiters.push_back({process_id, id, slot->second, deadline});
        inspection.earliest_deadline = std::min(inspection.earliest_deadline, deadline);
      }
      const std::string_view description =
          DescribeUnskippableWait(id, state, deadline > 0, live_threads);
      if (!description.empty() && inspection.reason.empty()) {
        inspection.reason = FormatProgramName(id).append(" ").append(description);
      }
    }
  }
  return true;
}

/// Returns the reason for the first process that is not attached to the virtual clock.
std::optional<std::string> IdleDetector::FindUnattachedProcess(const LiveThreadMap& live_threads) {
  program_inspector_.RemoveExitedProcesses(tree_.processes());
  for (const auto& [process, thread] : live_threads) {
    const ProgramInspector::AttachmentStatus attachment =
        program_inspector_.GetAttachmentStatus(process, thread);
    if (attachment.is_attached) continue;
    return attachment.reason.empty() ? FormatProgramName(thread) + " is starting"
                                     : attachment.reason;
  }
  return std::nullopt;
}

std::optional<std::string> IdleDetector::FindSkipBlocker() {
  // The tree is running, so one scan can report a transient state, such as a socket pair whose
  // second process is not listed yet. Only a blocker that two scans agree on is reported.
  const std::optional<std::string> first_blocker = ScanForSkipBlocker();
  return first_blocker && ScanForSkipBlocker() == first_blocker ? first_blocker : std::nullopt;
}

std::optional<std::string> IdleDetector::ScanForSkipBlocker() {
  tree_.RefreshUntilStable();
  for (auto& [process_id, process] : tree_.processes()) {
    for (auto& [id, thread] : process.threads) thread.ReadState();  // Updates has_exited().
  }
  const LiveThreadMap live_threads = ListLiveThreads();
  bool are_all_attached = true;
  for (const auto& [process, thread] : live_threads) {
    const ProgramInspector::AttachmentStatus attachment =
        program_inspector_.GetAttachmentStatus(process, thread);
    if (!attachment.reason.empty() && MayWaitForIo(process, thread)) return attachment.reason;
    are_all_attached &= attachment.is_attached;
  }
  // A starting process may still have the host's sockets open, and an exiting process's descriptors
  // are unreadable.
  if (!are_all_attached) return std::nullopt;
  if (const auto thread = FindUninterceptedEventLoop()) {
    return FormatProgramName(*thread) + " runs its event loop without libc";
  }
  descriptor_scan_key_.clear();
  ScanDescriptors(live_threads);
  return socket_inspector_.InspectSockets().external_connection;
}

/// Finds a thread in a timed epoll wait that has published no deadline. Its runtime loads the
/// preload library but bypasses it, so none of its timers can be skipped.
std::optional<pid_t> IdleDetector::FindUninterceptedEventLoop() {
  const std::map<pid_t, WaitSlot*> slots = GetWaitSlotsByThread(clock_);
  for (auto& [process_id, process] : tree_.processes()) {
    for (auto& [id, thread] : process.threads) {
      if (slots.contains(id) || thread.ReadState() != ThreadState::kTimedEpollWait) continue;
      if (!thread.HasRunSinceSave() && !IsExemptProgram(id)) return id;
    }
  }
  return std::nullopt;
}

/// False for a CPU-bound helper, such as a static ldconfig, which prevents jumps only while it
/// runs.
bool IdleDetector::MayWaitForIo(pid_t process, pid_t thread) {
  if (tree_.FindThread(process, thread)->ReadState() != ThreadState::kBusy) return true;
  OpenFiles files;
  files.AddFilesOfProcess(process, thread);
  return !files.sockets.empty();
}

}  // namespace retrial::virtual_time
