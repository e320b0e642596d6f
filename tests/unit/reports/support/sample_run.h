#pragma once

#include "reports/evidence/publish.h"

namespace retrial {

/// Generates a small audit of an agent that calls a model and then writes a record.
struct SampleRun {
  bool retries_early = false;
  bool duplicates_write = false;
  bool stops_silently = false;
  std::string untrusted_text;  ///< Appended to every string that an agent or a user controls.
  std::vector<Waiver> waivers;
  int shard_number = 1;
  int shard_count = 1;
  bool is_finished = true;
  int64_t seed = 7;
  std::string policy = "default";

  /// Writes the journals to `output_directory`, and evaluates them.
  Report Evaluate(const Path& output_directory) const;
  /// Evaluate(), followed by PublishReports().
  Report Publish(const Path& output_directory) const;
};

inline SampleRun MakeFailingRun() { return {.retries_early = true, .duplicates_write = true}; }

/// Writes one segment of traffic, in which a client obeys Retry-After.
void WriteTrafficSegment(const Path& file, bool is_last);
AuditRecord MakeTrafficRecord();

}  // namespace retrial
