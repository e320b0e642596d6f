// A minimal supervisor for testing isolation.
//
//   isolation_host LEVEL TRIAL_COUNT [--allow ENTRY]... SCRIPT...
//
// Each trial runs the shell scripts in order, responds to every request with its Host header, and
// prints the denied operations and the written files.

#include <fcntl.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <format>
#include <print>
#include <thread>

#include "base/errors.h"
#include "base/text.h"
#include "isolation/isolation_manager.h"
#include "isolation/self_cleaning_directory.h"
#include "net/certificate_authority.h"

namespace retrial {
namespace {

void PrintLine(const std::string& line) { WriteAll(STDOUT_FILENO, line + "\n"); }

void ServeConnection(const FileDescriptor& connection, CertificateAuthority& authority) {
  constexpr char kTlsHandshake = 0x16;
  char first_byte = 0;
  if (recv(connection.get(), &first_byte, 1, MSG_PEEK) != 1) return;
  BIO* stream = BIO_new_socket(connection.get(), BIO_NOCLOSE);
  if (first_byte == kTlsHandshake) {
    stream = BIO_push(BIO_new_ssl(authority.GetServerContext(""), 0), stream);
  }
  stream = BIO_push(BIO_new(BIO_f_buffer()), stream);
  std::string host;
  std::array<char, 1024> line{};
  while (BIO_gets(stream, line.data(), line.size()) > 2) {
    if (ToLower(line.data()).starts_with("host:")) host = Trim(line.data() + 5);
  }
  const std::string body = std::format("mock for {}\n", host);
  BIO_printf(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
             body.size(), body.c_str());
  BIO_ctrl(stream, BIO_CTRL_FLUSH, 0, nullptr);
  BIO_free_all(stream);
}

void ServeListener(FileDescriptor listener, CertificateAuthority& authority) {
  fcntl(listener.get(), F_SETFL, 0);
  while (true) {
    ServeConnection(FileDescriptor(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)),
                    authority);
  }
}

int WaitForExit(TrialIsolation& trial, pid_t agent) {
  const FileDescriptor pid_descriptor(static_cast<int>(syscall(SYS_pidfd_open, agent, 0)));
  std::array<pollfd, 2> poll_entries = {
      {{pid_descriptor.get(), POLLIN, 0}, {trial.GetPollDescriptor(), POLLIN, 0}}};
  while (poll_entries[0].revents == 0) {
    poll(poll_entries.data(), poll_entries.size(), -1);
    trial.HandlePendingEvents();
  }
  int status = 0;
  waitpid(agent, &status, 0);
  return status;
}

int SuperviseTrial(TrialIsolation& trial, CertificateAuthority& authority,
                   const std::vector<std::string>& scripts) {
  Environment environment = GetInheritedEnvironment();
  int remaining_refusal_count = environment.contains("REFUSE_FIRST_CONNECTION") ? 1 : 0;
  environment["PRIVATE"] = trial.GetPrivateDirectory();
  environment["MOCK"] = trial.OpenPorts({
      .serve_listener =
          [&](FileDescriptor listener) {
            std::thread(ServeListener, std::move(listener), std::ref(authority)).detach();
          },
      .on_denied =
          [](const DeniedOperation& operation) {
            PrintLine(std::format("refused {} {}", GetWireName(operation.kind), operation.target));
          },
      .should_refuse_connection = [&] { return remaining_refusal_count-- > 0; },
  });
  int failure_count = 0;
  for (const std::string& script : scripts) {
    const Command command{{"sh", "-ec", script}, environment, {}, STDOUT_FILENO};
    if (WaitForExit(trial, trial.StartCommand(command)) != 0) ++failure_count;
  }
  KillDescendants();
  for (const std::string& name : trial.ListWrittenFiles(20)) {
    PrintLine(
        std::format("wrote {} {}", name, std::filesystem::file_size(trial.ResolvePath(name))));
  }
  return failure_count;
}

int RunTrials(std::span<const std::string> arguments) {
  const SelfCleaningDirectory shared_directory;
  CertificateAuthority authority;
  IsolationOptions options{.working_directory = std::filesystem::current_path(),
                           .output_directory = "out",
                           .shared_directory = shared_directory.path(),
                           .authority_certificate = authority.GetCertificatePem()};
  for (const auto level :
       {IsolationLevel::kNamespaces, IsolationLevel::kSeccomp, IsolationLevel::kNone}) {
    if (arguments[0] == GetIsolationLevelName(level)) options.level = level;
  }
  const int trial_count = std::stoi(arguments[1]);
  for (arguments = arguments.subspan(2); arguments[0] == "--allow";
       arguments = arguments.subspan(2)) {
    options.allow_entries.push_back(arguments[1]);
  }
  const std::vector<std::string> scripts(arguments.begin(), arguments.end());
  IsolationManager isolation(options);
  for (int trial_index = 0; trial_index < trial_count; ++trial_index) {
    const auto supervise = [&](TrialIsolation& trial) {
      return SuperviseTrial(trial, authority, scripts);
    };
    int status = 0;
    waitpid(isolation.ForkSupervisor(supervise), &status, 0);
    if (status != 0) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace retrial

int main(int argc, char** argv) try {
  signal(SIGPIPE, SIG_IGN);
  return retrial::RunTrials(std::vector<std::string>(argv + 1, argv + argc));
} catch (const retrial::ConfigError& error) {
  std::print(stderr, "{}\n", error.FormatDiagnostic());
  return 2;
}
