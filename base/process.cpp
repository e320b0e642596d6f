#include "base/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "base/errors.h"
#include "base/text.h"

namespace retrial {
namespace {

bool IsExecutableFile(const Path& path) {
  std::error_code ignored_error;
  return std::filesystem::is_regular_file(path, ignored_error) && access(path.c_str(), X_OK) == 0;
}

std::vector<char*> MakeNullTerminatedArray(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void RestoreSignals() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t empty_set;
  sigemptyset(&empty_set);
  sigprocmask(SIG_SETMASK, &empty_set, nullptr);
}

void RedirectStandardStreams(int output_descriptor) {
  const int null_descriptor =
      CheckSyscall(open("/dev/null", O_RDWR | O_CLOEXEC), "opening /dev/null");
  dup2(null_descriptor, STDIN_FILENO);
  dup2(output_descriptor < 0 ? null_descriptor : output_descriptor, STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
}

/// Asio does not set close-on-exec, and a listening socket that the agent inherits stays open.
void MarkDescriptorsCloseOnExec() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    if (fd > STDERR_FILENO) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
}

[[noreturn]] void ExecuteCommand(const Command& command, const std::function<void()>& before_exec) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_TIMERSLACK, 50'000);  // The kernel's default, which the supervisor has lowered.
  setsid();
  RestoreSignals();
  RedirectStandardStreams(command.output_descriptor);
  if (!command.working_directory.empty()) std::filesystem::current_path(command.working_directory);
  MarkDescriptorsCloseOnExec();
  if (before_exec) before_exec();

  std::vector<std::string> arguments = command.argv;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment) {
    variables.push_back(std::format("{}={}", name, value));
  }
  const Path program = FindProgram(arguments.at(0), command.environment).value_or(arguments[0]);
  execvpe(program.c_str(), MakeNullTerminatedArray(arguments).data(),
          MakeNullTerminatedArray(variables).data());
  ThrowErrno("starting " + arguments[0]);
}

/// Reads /proc/`pid`/task/TID/`file_name` for each thread. Skips threads that exit meanwhile.
std::vector<std::string> ReadThreadFiles(pid_t pid, std::string_view file_name) {
  std::vector<std::string> contents;
  std::error_code ignored_error;
  std::filesystem::directory_iterator task(std::format("/proc/{}/task", pid), ignored_error);
  for (; task != std::filesystem::directory_iterator(); task.increment(ignored_error)) {
    if (auto content = TryReadFile(task->path() / file_name)) {
      contents.push_back(std::move(*content));
    }
  }
  return contents;
}

void AppendChildren(pid_t parent, std::vector<pid_t>& descendants) {
  for (const std::string& children : ReadThreadFiles(parent, "children")) {
    for (const auto child : Split(children, ' ')) {
      descendants.push_back(std::stoi(std::string(child)));
    }
  }
}

bool IsProcessBusy(pid_t pid) {
  return std::ranges::any_of(ReadThreadFiles(pid, "stat"), [](const std::string& stat) {
    // The state follows the command name, which may itself contain `)`.
    const std::string_view after_name = std::string_view(stat).substr(stat.rfind(')') + 1);
    return after_name.starts_with(" R") || after_name.starts_with(" D");
  });
}

}  // namespace

std::optional<Path> FindProgram(const std::string& name, const Environment& environment) {
  if (name.contains("/")) return IsExecutableFile(name) ? std::optional<Path>(name) : std::nullopt;
  const auto variable = environment.find("PATH");
  const std::string search_path =
      variable == environment.end() ? "/usr/bin:/bin" : variable->second;
  for (const std::string_view directory : Split(search_path, ':')) {
    if (IsExecutableFile(Path(directory) / name)) return Path(directory) / name;
  }
  return std::nullopt;
}

pid_t SpawnProcess(const Command& command, const std::function<void()>& before_exec) {
  const pid_t child = CheckSyscall(fork(), "starting a process");
  if (child != 0) return child;
  try {
    ExecuteCommand(command, before_exec);
  } catch (const std::exception& error) {
    std::print(stderr, "retrial: {}\n", error.what());
  }
  _exit(127);
}

FileDescriptor CatchSignals(const std::vector<int>& signal_numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : signal_numbers) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return FileDescriptor(
      CheckSyscall(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "signalfd"));
}

std::optional<CaughtSignal> ReadNextSignal(const FileDescriptor& signals) {
  signalfd_siginfo signal{};
  if (read(signals.get(), &signal, sizeof signal) <= 0) return std::nullopt;
  return CaughtSignal{static_cast<int>(signal.ssi_signo), static_cast<pid_t>(signal.ssi_pid)};
}

std::vector<pid_t> ListDescendants(pid_t root) {
  std::vector<pid_t> descendants;
  AppendChildren(root, descendants);
  for (size_t index = 0; index < descendants.size(); ++index) {
    AppendChildren(descendants[index], descendants);
  }
  return descendants;
}

bool IsProcessTreeBusy(pid_t root) {
  return IsProcessBusy(root) || std::ranges::any_of(ListDescendants(root), IsProcessBusy);
}

void KillDescendants() {
  // A process forked during one iteration is reparented to this one, and the next finds it.
  while (true) {
    const std::vector<pid_t> descendants = ListDescendants();
    for (const pid_t pid : descendants) kill(pid, SIGKILL);
    pid_t reaped_pid = waitpid(-1, nullptr, __WALL | (descendants.empty() ? WNOHANG : 0));
    while (reaped_pid > 0) reaped_pid = waitpid(-1, nullptr, __WALL | WNOHANG);
    if (reaped_pid < 0 && errno == ECHILD) return;
  }
}

}  // namespace retrial
