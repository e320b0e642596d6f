#include "runner/trial/launcher.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <format>

#include "base/errors.h"
#include "mock/mock.h"

namespace retrial {
namespace {

uint16_t FindFreePort() {
  const FileDescriptor probe_socket(
      CheckSyscall(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "opening a socket"));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* socket_address = reinterpret_cast<sockaddr*>(&address);
  CheckSyscall(bind(probe_socket.get(), socket_address, size), "finding a free port");
  getsockname(probe_socket.get(), socket_address, &size);
  return ntohs(address.sin_port);
}

/// Prefers the IANA name, which needs tzdata, because some runtimes ignore a POSIX `TZ` value.
std::string GetTimeZoneEastOfUtc() {
  return std::filesystem::exists("/usr/share/zoneinfo/Asia/Tokyo") ? "Asia/Tokyo" : "JST-9";
}

/// Returns a command that sends `request` through the hidden subcommand `retrial request`.
Argv BuildRequestCommand(const ServiceRequest& request) {
  Argv argv = {"/proc/self/exe", "request", "--method", request.method};
  for (const auto& [name, value] : request.headers) {
    argv.push_back(std::format("--header={}: {}", name, value));
  }
  if (!request.body.empty()) argv.push_back("--body=" + request.body);
  argv.push_back(request.url);
  return argv;
}

}  // namespace

Launcher::Launcher(const Job& job, const TrialSpec& spec, TrialIsolation& isolation,
                   const TrialClock& clock, std::string mock_url, int output_descriptor)
    : job_(job),
      spec_(spec),
      isolation_(isolation),
      clock_(clock),
      mock_url_(std::move(mock_url)),
      output_descriptor_(output_descriptor) {
  if (job.service && UsesPlaceholder(job, kPortPlaceholder)) service_port_ = FindFreePort();
  std::filesystem::create_directory(GetPlaceholderValues().dead_letter_directory);
}

PlaceholderValues Launcher::GetPlaceholderValues(int copy_index) const {
  const Path& private_directory = isolation_.GetPrivateDirectory();
  const bool has_separate_state = spec_.is_fleet && copy_index > 0;
  return {.url = mock_url_,
          .alert_url = mock_url_ + std::string(kAlertPath),
          .dead_letter_directory = private_directory / "dead-letters",
          .state_directory = private_directory /
                             (has_separate_state ? std::format("state-{}", copy_index) : "state"),
          .port = service_port_};
}

Command Launcher::PrepareCommand(Argv argv, int copy_index) const {
  const PlaceholderValues values = GetPlaceholderValues(copy_index);
  std::filesystem::create_directory(values.state_directory);
  Command command{.argv = std::move(argv),
                  .environment = GetInheritedEnvironment(),
                  .output_descriptor = output_descriptor_};
  Environment& environment = command.environment;
  // The job's variables are set twice: `RedirectProviders` reads them, and they override its own.
  SetJobVariables(environment, job_, values);
  RedirectProviders(environment, mock_url_);
  environment["RETRIAL_URL"] = values.url;
  environment["RETRIAL_ALERT_URL"] = values.alert_url;
  environment["RETRIAL_DLQ_DIR"] = values.dead_letter_directory;
  environment["RETRIAL_STATE_DIR"] = values.state_directory;
  SetJobVariables(environment, job_, values);
  if (spec_.scenario.is_east_of_utc) environment["TZ"] = GetTimeZoneEastOfUtc();
  clock_.AddToEnvironment(environment);
  for (std::string& argument : command.argv) argument = ExpandPlaceholders(argument, values);
  return command;
}

pid_t Launcher::StartCommand(const Argv& argv, int copy_index) {
  return isolation_.StartCommand(PrepareCommand(argv, copy_index));
}

pid_t Launcher::StartServiceAction(const ServiceAction& action, OutputMode output_mode) {
  const auto* request = std::get_if<ServiceRequest>(&action);
  Command command = PrepareCommand(request ? BuildRequestCommand(*request) : std::get<Argv>(action),
                                   /*copy_index=*/0);
  if (output_mode == OutputMode::kDiscard) command.output_descriptor = -1;
  return isolation_.StartCommand(std::move(command));
}

}  // namespace retrial
