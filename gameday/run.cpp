#include "gameday/run.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <csignal>
#include <format>
#include <future>

#include "base/process.h"
#include "gameday/admin/control_api.h"
#include "gameday/after_action/report.h"
#include "gameday/console.h"
#include "reports/evidence/output_directory.h"
#include "reports/formats/escaping.h"
#include "reports/formats/run_summary.h"
#include "reports/formats/terminal.h"

namespace retrial {
namespace {

constexpr Duration kDrainTimeout = 5s;
constexpr int kPublishFailedStatus = 4;

FileDescriptor CatchStopSignals() {
  // `nohup` ignores SIGHUP, and it must stay ignored.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler == SIG_IGN) return CatchSignals({SIGINT, SIGTERM});
  return CatchSignals({SIGINT, SIGTERM, SIGHUP});
}

/// A stalling fault can hold more connections than the default soft limit of 1,024 allows.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string MakeDefaultReplicaName(const ListeningSocket& traffic) {
  utsname machine{};
  uname(&machine);
  return machine.nodename + traffic.url.substr(traffic.url.rfind(':'));
}

/// On a game day the first SIGINT only aborts the plan, since exiting would cut off the clients.
void HandleSignals(const FileDescriptor& signals, Session& session, bool& was_interrupted) {
  while (const auto signal = ReadNextSignal(signals)) {
    const PlanState state = session.plan_executor().state();
    const bool is_plan_active = state == PlanState::kRunning || state == PlanState::kPaused ||
                                state == PlanState::kCoolingDown;
    if (signal->number == SIGINT && is_plan_active && !std::exchange(was_interrupted, true)) {
      session.Abort("by Ctrl-C");
      PrintOutput("  Service is clean. Press Ctrl-C again to stop serving.\n");
    } else {
      session.Stop(signal->number == SIGINT ? "by Ctrl-C" : "Retrial received a stop signal");
    }
  }
}

std::string FormatStartupBanner(const SessionOptions& options, const ListeningSocket& traffic,
                                const ListeningSocket& control, bool show_token) {
  const std::string& upstream = options.plan.upstream;
  Redactor redactor;
  redactor.RegisterJobSecrets({&upstream, 1}, /*environment=*/{});
  std::string text = std::format(
      "  Serving   {} in front of {}\n  Control   {}/{}\n", traffic.url,
      upstream.empty() ? "the mock" : EscapeControlCharacters(redactor.Redact(upstream)),
      control.url, show_token ? "#token=" + options.token : "");
  if (options.start_at) text += std::format("  Starts    {}\n", FormatUtcTime(*options.start_at));
  if (options.waits_for_start) text += "  Starts    when you press Start on the page\n";
  return text + "\n";
}

/// Waits up to `kDrainTimeout` for the requests in progress, then resets every connection.
void DrainConnections(Session& session) {
  session.Stop("");
  EventLoop& loop = session.loop();
  const Duration deadline = loop.Now() + kDrainTimeout;
  while (session.in_progress_count() > 0 && loop.Now() < deadline)
    loop.WaitAndPoll(deadline - loop.Now());
  loop.Poll();
  session.injector().DropConnections();
}

/// Prints the verdicts before writing any file, so that they are shown even if the disk is full.
/// Returns the exit status.
int PublishResults(const Report& report, const Path& output_directory,
                   const std::string& key_metrics) {
  PrintOutput(key_metrics);
  PrintSummary(report, output_directory);
  try {
    PublishReports(output_directory, report);
  } catch (const std::system_error& error) {
    spdlog::error(
        "retrial: the reports were not written: {}\n  hint: 'retrial report' can build them from "
        "{}",
        error.what(), output_directory.string());
    return kPublishFailedStatus;
  }
  if (!key_metrics.empty())
    PrintOutput(
        std::format("  After action: {}\n", (output_directory / kAfterActionFile).string()));
  return GetExitStatus(report.evaluation);
}

}  // namespace

int RunSession(SessionOptions options) {
  ValidateSessionOptions(options);
  const bool generates_token = options.token.empty();
  if (generates_token) options.token = GenerateControlToken();
  options.record.trials = {{.name = "traffic",
                            .kind = TrialKind::kTraffic,
                            .scenario = options.scenario.name,
                            .description = options.scenario.description}};
  options.record.config_entries = ListConfigEntries(options.api_settings, {}, Redactor());
  const FileDescriptor signals = CatchStopSignals();
  // A closed output pipe or a file size limit must fail the write, not terminate the proxy.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  RaiseDescriptorLimit();
  ListeningSocket traffic = OpenListeningSocket(options.traffic_address, "--port");
  ListeningSocket control = OpenListeningSocket(options.control_address, "--control-port");
  if (options.start_at && options.replica.empty())
    options.replica = MakeDefaultReplicaName(traffic);
  OutputDirectoryLock output_lock(options.output_directory);

  Session session(options);
  output_lock.DiscardEarlierRun();
  EventLoop& loop = session.loop();
  bool was_interrupted = false;
  loop.WatchDescriptor(signals.get(), [&] { HandleSignals(signals, session, was_interrupted); });
  const ControlAccess access{options.token, control.is_loopback};
  session.injector().ServeControl(std::move(control.socket), [&](const Request& request) {
    return HandleControlRequest(session, access, request);
  });
  PrintOutput(FormatStartupBanner(options, traffic, control, generates_token));
  session.Start(std::move(traffic.socket));
  session.Run();

  const bool should_linger = !session.is_stopping() && options.linger > 0s;
  if (!should_linger) DrainConnections(session);
  const Report report = session.Finalize();
  const std::string key_metrics =
      options.is_game_day() ? FormatKeyMetrics(session.aggregator().BuildSummary(loop.Now())) : "";
  if (!should_linger) return PublishResults(report, options.output_directory, key_metrics);

  // Hashing a large journal must not block the event loop.
  std::future<int> status = std::async(std::launch::async, [&] {
    const int exit_status = PublishResults(report, options.output_directory, key_metrics);
    PrintOutput(
        "\n  Still serving traffic, with no faults. Reroute the clients, then press Ctrl-C.\n");
    return exit_status;
  });
  session.Linger(options.linger);
  DrainConnections(session);
  return status.get();
}

}  // namespace retrial
