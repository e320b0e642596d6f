#include "gameday/session_options.h"

#include <re2/re2.h>

#include <format>
#include <sstream>

#include "base/text.h"
#include "journal/redactor.h"
#include "net/upstream_address.h"

namespace retrial {
namespace {

constexpr size_t kMinTokenLength = 16;

void ValidateToken(const SessionOptions& options) {
  constexpr const char* kHint = "make one with: export RETRIAL_TOKEN=$(openssl rand -hex 16)";
  if (options.token.empty()) {
    if (!options.start_at) return;
    throw ConfigError(
        "replicas need the same RETRIAL_TOKEN, so that their journals can be compared", kHint);
  }
  const auto is_visible = [](char byte) { return byte > ' ' && byte <= '~'; };
  if (options.token.size() < kMinTokenLength || !std::ranges::all_of(options.token, is_visible)) {
    throw ConfigError("RETRIAL_TOKEN must have 16 or more ASCII characters, and no spaces", kHint);
  }
}

void ValidateClientHeader(const std::string& name) {
  if (name.find_first_of(": \t") != std::string::npos) {
    throw ConfigError(std::format("'{}' is not a valid header name", name),
                      "write it like X-Agent");
  }
  if (IsSecretName(name)) {
    throw ConfigError(
        std::format("header '{}' contains a secret, and client names are displayed and saved",
                    name),
        "identify clients by another header");
  }
}

}  // namespace

void ValidateSessionOptions(const SessionOptions& options) {
  const GameDayPlan& plan = options.plan;
  ValidateToken(options);
  ValidateClientHeader(plan.client_header);
  if (!plan.upstream.empty()) ParseUpstreamAddress(plan.upstream);
  if (plan.probe) ParseUpstreamAddress(plan.probe->url);
  if (plan.upstream.empty() && (options.keep_bodies || !options.upstream_ca.empty())) {
    throw ConfigError("--keep-bodies and --upstream-ca are for a real upstream",
                      "add --upstream URL, or leave them out");
  }
  const WriteGuard guard = options.write_guard();
  guard.ValidateRules(options.scenario.rules, {}, {}, "with --duplicates-ok ROUTE");
  for (const auto* phases : {&plan.phases, &plan.buttons}) {
    for (const Phase& phase : *phases) {
      guard.ValidateRules(phase.rules, {&plan.blast_radius, &phase.blast_radius}, phase.location,
                          "in 'duplicates_ok'");
    }
  }
}

std::optional<WallTime> ParseStartTime(const std::string& text) {
  int64_t seconds = 0;
  std::string fraction;
  if (RE2::FullMatch(text, R"(@?(\d{10})(?:\.(\d+))?)", &seconds, &fraction)) {
    fraction.resize(6, '0');
    return WallTime(seconds * 1s + std::stoi(fraction) * 1us);
  }
  // `chrono::parse` accepts a short year and an offset with no sign. It rejects a zone name, and
  // the decimal comma and nanoseconds that `date -Ins` prints.
  std::string timestamp = ToUpper(text);
  if (!RE2::Replace(&timestamp, R"(^(\d{4}-\d\d-\d\d)[T ])", R"(\1T)")) return std::nullopt;
  RE2::Replace(&timestamp, R"([.,](\d{1,6})\d*)", R"(.\1)");
  RE2::Replace(&timestamp, "(Z|UTC)$", "+00");
  if (!RE2::PartialMatch(timestamp, R"([+-][01]\d(:?[0-5]\d)?$)")) return std::nullopt;
  for (const char* format : {"%FT%T %Ez", "%FT%T %z", "%FT%R %Ez", "%FT%R %z"}) {
    std::istringstream stream(timestamp);
    WallTime time;
    if (stream >> std::chrono::parse(format, time) && stream.rdbuf()->in_avail() <= 0) return time;
  }
  return std::nullopt;
}

}  // namespace retrial
