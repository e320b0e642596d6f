#pragma once

#include "base/environment.h"
#include "journal/audit_record.h"
#include "scenarios/api_settings.h"

namespace retrial {

using Argv = std::vector<std::string>;

/// An HTTP request to the agent's own service.
struct ServiceRequest {
  std::string method;
  std::string url;
  KeyValueList headers;
  std::string body;
};

using ServiceAction = std::variant<Argv, ServiceRequest>;

/// A long-running agent. It is started, polled with `ready`, and then given work by `trigger`.
struct Service {
  std::optional<ServiceAction> ready;
  ServiceAction trigger;
  /// The idle time after which unfinished work counts as abandoned.
  std::optional<Duration> settle_timeout;
};

/// The job to audit: the content of retrial.yaml, with command-line overrides applied.
struct Job {
  Argv command;  ///< For a service, the `start` command.
  Environment environment;
  Argv setup;  ///< Runs in each trial, before the agent.
  Argv reset;  ///< Runs without isolation, before each trial.
  std::optional<Service> service;
  std::optional<Duration> timeout;  ///< For a control run.

  ApiSettings api_settings;
  std::vector<RequestMatcher> expected_calls;
  std::vector<Scenario> scenarios;
  std::string policy = "default";
  std::vector<std::string> allowed_targets;
  std::vector<Waiver> waivers;
  std::string requester;  ///< A glob over route labels, like `Waiver::route`.
};

/// Splits `text` at spaces, or wraps it in `sh -c` if it uses shell syntax.
Argv ParseCommandLine(const std::string& text);

/// Paths in `yaml` are relative to `directory`.
Job ReadJob(const Yaml& yaml, const Path& directory);

/// Loads `file`, or else retrial.yaml or retrial.yml in the current directory, if either exists.
Job LoadJob(const std::optional<Path>& file);

}  // namespace retrial
