#include "clock/process_tree.h"

#include <sys/stat.h>

#include <filesystem>
#include <format>
#include <ranges>

namespace retrial::virtual_time {
namespace {

/// Returns false only if the thread count of `process` is unchanged.
bool AddThreads(pid_t id, Process& process) {
  const std::string directory = std::format("/proc/{}/task", id);
  struct stat status = {};
  if (stat(directory.c_str(), &status) != 0) return true;
  if (status.st_nlink == process.threads.size() + 2) return false;  // One link per thread.

  std::error_code error;
  std::filesystem::directory_iterator task(directory, error);
  for (; task != std::filesystem::directory_iterator(); task.increment(error)) {
    const pid_t thread = std::stoi(task->path().filename());
    process.threads.try_emplace(thread, id, thread);
  }
  return true;
}

}  // namespace

Thread::Thread(pid_t process, pid_t id)
    : schedstat_(process, id, "schedstat"),
      stat_(process, id, "stat"),
      syscall_(process, id, "syscall"),
      children_(process, id, "children") {}

std::optional<uint64_t> Thread::ReadRunCounter() {
  std::optional<std::string_view> text = schedstat_.Read();
  if (!text) return std::nullopt;
  // The fields (CPU time, run queue time, timeslice count) are all monotonic.
  uint64_t sum = 0;
  while (const auto count = ParseNumber(ConsumeToken(*text))) sum += *count;
  return sum;
}

bool Thread::SaveRunCounter() {
  const std::optional<uint64_t> run_counter = ReadRunCounter();
  saved_run_counter_ = run_counter.value_or(0);
  return run_counter.has_value();
}

bool Thread::HasRunSinceSave() { return ReadRunCounter() != saved_run_counter_; }

bool Thread::IsRunnable() { return syscall_.Read().value_or("").starts_with("running"); }

ThreadState Thread::ReadState() {
  if (has_exited()) return IsRunnable() ? ThreadState::kBusy : ThreadState::kExited;
  // The stat file is read every time, because the syscall file also shows a call for a thread that
  // is in uninterruptible sleep, is stopped, or has been woken and is migrating to another CPU.
  constexpr int kStateField = 3;
  const std::string_view state = GetStatField(stat_.Read().value_or(""), kStateField);
  // A new zombie counts as busy once, because it may not have notified its parent yet.
  if (state == "Z") run_counter_at_exit_ = saved_run_counter_;
  if (state != "S") return ThreadState::kBusy;
  if (run_counter_at_syscall_read_ != saved_run_counter_ || syscall_state_ == ThreadState::kBusy) {
    const std::optional<std::string_view> syscall_file = syscall_.Read();
    syscall_state_ = syscall_file ? ParseSyscallFile(*syscall_file) : ThreadState::kUninspectable;
    run_counter_at_syscall_read_ = saved_run_counter_;
  }
  return syscall_state_;
}

ProcessTree::ProcessTree() : host_children_(getpid(), gettid(), "children") {}

bool ProcessTree::Refresh() {
  bool has_changed = false;
  for (auto& [id, process] : processes_) {
    for (auto thread = process.threads.begin(); thread != process.threads.end();) {
      const bool is_alive = thread->second.SaveRunCounter();
      has_changed |= !is_alive;
      thread = is_alive ? std::next(thread) : process.threads.erase(thread);
    }
  }
  std::erase_if(processes_, [](const auto& entry) { return entry.second.threads.empty(); });

  // Newest first: an orphan is reparented to an ancestor, whose children must be read later.
  std::string children;
  for (auto& [id, process] : processes_ | std::views::reverse) {
    has_changed |= AddThreads(id, process);
    for (auto& [thread_id, thread] : process.threads) children += thread.ReadChildIds();
  }
  children += host_children_.Read().value_or("");
  return AddProcesses(children) || has_changed;
}

bool ProcessTree::AddProcesses(std::string_view ids) {
  bool has_added = false;
  while (const auto id = ParseNumber(ConsumeToken(ids))) {
    const auto [entry, is_new] = processes_.try_emplace(*id);
    if (is_new) AddThreads(entry->first, entry->second);
    has_added |= is_new;
  }
  return has_added;
}

void ProcessTree::RefreshUntilStable() {
  constexpr int kMaxPassCount = 16;
  int pass_count = 1;
  while (Refresh() && pass_count < kMaxPassCount) ++pass_count;
}

bool ProcessTree::HasAnyThreadRunSinceRefresh() {
  for (auto& [process_id, process] : processes_) {
    for (auto& [id, thread] : process.threads) {
      if (thread.HasRunSinceSave()) return true;
    }
  }
  return false;
}

Thread* ProcessTree::FindThread(pid_t process, pid_t thread) {
  const auto owner = processes_.find(process);
  if (owner == processes_.end()) return nullptr;
  const auto found = owner->second.threads.find(thread);
  return found == owner->second.threads.end() ? nullptr : &found->second;
}

}  // namespace retrial::virtual_time
