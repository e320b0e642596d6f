#include "runner/recording/recording_session.h"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <csignal>
#include <format>

#include "base/embedded.h"
#include "base/process.h"
#include "base/text.h"
#include "injector/injector.h"
#include "injector/rules/rule_engine.h"
#include "isolation/network/endpoint.h"
#include "isolation/network/proxy_variables.h"
#include "isolation/trust_stores.h"
#include "recordings/secrets.h"
#include "runner/placeholders.h"

namespace retrial {

std::span<const EmbeddedFile> GetProxyPreloadFiles();

namespace {

/// The run is real, so its state and dead letters are kept below this directory.
constexpr const char* kRecordingDirectory = "retrial-record";

/// Returns the value of `variable`. If it is unset, sets it to a new subdirectory named `name`.
std::string EnsureDirectoryVariable(Environment& environment, const std::string& variable,
                                    std::string_view name) {
  const auto [entry, is_new] = environment.try_emplace(
      variable, std::filesystem::absolute(Path(kRecordingDirectory) / name));
  if (is_new) std::filesystem::create_directories(entry->second);
  return entry->second;
}

void RemoveEmptyRecordingDirectories() {
  const Path root = kRecordingDirectory;
  for (const Path& directory : {root / "state", root / "dlq", root}) rmdir(directory.c_str());
}

/// Whether an audit replays such a request. The mock generates the other responses itself.
bool NeedsRecording(const Classification& classification) {
  const bool is_model_api =
      IsOneOf(classification.dialect_name, {"openai", "anthropic", "gemini", "ollama"});
  return !is_model_api && (IsWork(classification.kind) || classification.kind == CallKind::kToken);
}

class RecordingSession final : private InjectorHost {
 public:
  RecordingSession(const Job& job, const std::optional<UpstreamAddress>& upstream)
      : job_(job),
        upstream_(upstream),
        mock_(job.api_settings, {}),
        injector_(
            {loop_, *this, empty_rule_engine_, job.api_settings, empty_catalog_, redactor_,
             authority_},
            {.is_long_running = true},
            ProxyConfig{.select_upstream = std::bind_front(&RecordingSession::SelectUpstream, this),
                        .on_response = std::bind_front(&RecordingSession::RecordExchange, this)}) {
    FileDescriptor listener = OpenLoopbackPort(SOCK_STREAM);
    proxy_url_ = "http://" + GetLocalEndpoint(listener).ToString();
    injector_.Serve(std::move(listener));
  }

  JobRecording RecordTraffic() {
    const Command command = PrepareCommand();
    redactor_.RegisterJobSecrets(command.argv, command.environment);
    recording_.exit_status = RunCommand(command);
    injector_.DropConnections();
    for (const RecordedExchange& exchange : recording_.exchanges) {
      RegisterExchangeSecrets(exchange, redactor_);
    }
    for (RecordedExchange& exchange : recording_.exchanges) {
      exchange = RedactExchange(std::move(exchange), redactor_);
    }
    return std::move(recording_);
  }

 private:
  void OnEvent(const Event& event) override {
    if (const auto* blocked = std::get_if<BlockedOperation>(&event)) {
      spdlog::warn("retrial: the job sent {}", blocked->target);
    }
  }

  void OnNetworkError(std::string_view message) override {
    spdlog::error("retrial: {}", redactor_.Redact(message));
  }

  /// Does not rethrow, because that would kill a job that is making real calls.
  void OnException(const std::exception_ptr& exception) override {
    OnNetworkError("reset a connection after an internal error: " + DescribeException(exception));
  }

  std::optional<UpstreamAddress> SelectUpstream(const Request& request) const {
    if (!request.authority.empty() && "http://" + request.authority != proxy_url_) {
      return ParseUpstreamAddress((request.uses_tls ? "https://" : "http://") + request.authority);
    }
    return request.path.starts_with(kAlertPath) ? std::nullopt : upstream_;
  }

  void RecordExchange(const Request& request, const Response& response) {
    for (const auto& [name, value] : request.headers) {
      if (IsSecretName(name)) redactor_.RegisterCredential(value);
    }
    if (!NeedsRecording(mock_.ClassifyRequest(request))) {
      ++recording_.omitted_exchange_count;
      return;
    }
    const UpstreamAddress address = *SelectUpstream(request);
    RecordedExchange exchange{.request = request,
                              .status = response.status,
                              .body = response.body,
                              .started_at = GetWallTime()};
    exchange.SetUrl(address.FormatOrigin() + address.base_path + request.target);
    for (const auto& [name, value] : response.headers) exchange.AddHeader(name, value);
    recording_.exchanges.push_back(std::move(exchange));
  }

  Command PrepareCommand() const {
    Command command{.argv = job_.command,
                    .environment = GetInheritedEnvironment(),
                    .output_descriptor = STDOUT_FILENO};
    Environment& environment = command.environment;
    if (upstream_) environment["RETRIAL_URL"] = proxy_url_;
    environment.try_emplace("RETRIAL_ALERT_URL", proxy_url_ + std::string(kAlertPath));
    const PlaceholderValues values{
        .url = proxy_url_,
        .alert_url = environment["RETRIAL_ALERT_URL"],
        .dead_letter_directory = EnsureDirectoryVariable(environment, "RETRIAL_DLQ_DIR", "dlq"),
        .state_directory = EnsureDirectoryVariable(environment, "RETRIAL_STATE_DIR", "state")};
    SetJobVariables(environment, job_, values);
    for (std::string& argument : command.argv) argument = ExpandPlaceholders(argument, values);
    AddProxySettings(environment);
    return command;
  }

  /// Directs the job's HTTP clients to the proxy, and makes them trust its certificate authority.
  void AddProxySettings(Environment& environment) const {
    SetProxyVariables(environment, proxy_url_);
    TrustStores(temporary_directory_.path(), authority_.GetCertificatePem(),
                /*should_include_system_roots=*/true)
        .AddToEnvironment(environment);
    const std::string port = proxy_url_.substr(proxy_url_.rfind(':') + 1);
    for (const char* scheme : {"http", "https"}) {
      AddJavaOption(environment, std::format("-D{}.proxyHost=127.0.0.1", scheme));
      AddJavaOption(environment, std::format("-D{}.proxyPort={}", scheme, port));
    }
    const Path preload_script = temporary_directory_.path() / GetProxyPreloadFiles().front().name;
    WriteFile(preload_script, GetProxyPreloadFiles().front().content);
    environment["RETRIAL_PROXY_URL"] = proxy_url_;
    PrependToVariable(environment, "NODE_OPTIONS",
                      std::format("--require \"{}\"", preload_script.string()), ' ');
  }

  int RunCommand(const Command& command) {
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal_descriptor_ = CatchSignals({SIGCHLD, SIGINT, SIGTERM, SIGHUP});
    const pid_t agent_pid = SpawnProcess(command);
    loop_.WatchDescriptor(signal_descriptor_.get(), [this, agent_pid] {
      while (const auto signal = ReadNextSignal(signal_descriptor_)) {
        if (signal->number != SIGCHLD)
          kill(-agent_pid, interrupt_count_++ == 0 ? signal->number : SIGKILL);
      }
    });
    int wait_status = 0;
    while (waitpid(agent_pid, &wait_status, WNOHANG) == 0) loop_.WaitAndPoll(1s);
    // The job may have received its last response before `RecordExchange` was called for it.
    while (loop_.Poll()) continue;
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
  }

  const Job& job_;
  const std::optional<UpstreamAddress>& upstream_;
  RuleEngine empty_rule_engine_{{}, /*seed=*/0, /*tolerance=*/0s};
  const CallCatalog empty_catalog_;
  TemporaryDirectory temporary_directory_;
  FileDescriptor signal_descriptor_;
  std::string proxy_url_;
  int interrupt_count_ = 0;
  JobRecording recording_;
  Mock mock_;
  Redactor redactor_;
  CertificateAuthority authority_;
  EventLoop loop_;
  Injector injector_;
};

}  // namespace

JobRecording RecordJob(const Job& job, const std::optional<UpstreamAddress>& upstream) {
  if (!FindProgram(job.command.front(), GetInheritedEnvironment())) {
    throw ConfigError(std::format("the command '{}' cannot be run", job.command.front()),
                      "check its spelling and your PATH");
  }
  if (!upstream && UsesPlaceholder(job, kUrlPlaceholder)) {
    throw ConfigError("the job uses {url}, but --upstream is not set",
                      "add --upstream https://HOST/BASE");
  }
  if (UsesPlaceholder(job, kPortPlaceholder)) {
    throw ConfigError(
        "cannot record a job that uses {port}: you trigger the service yourself, so it needs a "
        "fixed port",
        "replace {port}, as with --env PORT=8080");
  }
  JobRecording recording = RecordingSession(job, upstream).RecordTraffic();
  RemoveEmptyRecordingDirectories();
  return recording;
}

}  // namespace retrial
