#pragma once

#include "gameday/client_name.h"
#include "gameday/plan/write_guard.h"
#include "gameday/summary.h"
#include "journal/audit_record.h"
#include "net/listening_socket.h"
#include "scenarios/api_settings.h"
#include "scenarios/policy.h"

namespace retrial {

/// The configuration of `serve` and `gameday`. For `serve`, the plan has no phases.
struct SessionOptions {
  static constexpr Duration kForever = Duration::max();

  AuditRecord record;
  Policy policy;
  ApiSettings api_settings;
  Scenario scenario;
  GameDayPlan plan;
  std::string plan_digest;

  Path output_directory = "retrial-out";
  int64_t max_journal_bytes = int64_t{1} << 30;
  ListenAddress traffic_address{.port = 8470};
  ListenAddress control_address;
  std::string token;  ///< If empty, a random one is generated.

  Path upstream_ca;
  bool keep_bodies = false;

  std::optional<WallTime> start_at;  ///< Set only for a replica.
  std::string replica;
  bool waits_for_start = false;  ///< The plan starts at `POST /api/resume`.
  Duration linger{};             ///< How long to keep serving after the plan ends.

  bool is_game_day() const { return !plan.phases.empty(); }
  WriteGuard write_guard() const {
    return {!plan.upstream.empty(), plan.duplicate_tolerant_routes};
  }
};

/// Throws a `ConfigError` for invalid or unsafe options. Has no side effects.
void ValidateSessionOptions(const SessionOptions& options);

/// Parses an RFC 3339 timestamp, whose time zone is required, or a Unix time in seconds.
std::optional<WallTime> ParseStartTime(const std::string& text);

/// The output of --dry-run.
std::string DescribePlan(const SessionOptions& options);

}  // namespace retrial
