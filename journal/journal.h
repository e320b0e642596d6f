#pragma once

#include <fstream>

#include "base/files.h"
#include "journal/audit_record.h"

namespace retrial {

/// Appends `event` as one line of JSON, including the newline.
void AppendEventLine(std::string& output, const Event& event);

/// Writes events in batches. Events that have not been flushed are lost if the process is killed.
class JournalWriter {
 public:
  explicit JournalWriter(FileDescriptor file) : file_(std::move(file)) {}

  void Write(const Event& event);
  void Flush();

 private:
  FileDescriptor file_;
  std::string batch_;
};

/// Reads a journal's events in constant memory. A truncated last line is ignored. Any other
/// corruption, or a newer format, is a ConfigError.
class JournalReader {
 public:
  explicit JournalReader(Path path);

  /// Returns `nullopt` at the end of the journal.
  std::optional<Event> ReadNextEvent();

 private:
  Path path_;
  std::ifstream file_;
  std::string line_;
  int line_number_ = 0;
};

void ReadJournal(const Path& path, const EventSink& sink);

void SaveAuditRecord(const Path& path, const AuditRecord& record);
/// Throws a ConfigError if the file is corrupt or has a newer format.
AuditRecord LoadAuditRecord(const Path& path);

// The layout of an output directory.
inline Path GetAuditRecordPath(const Path& output_directory) {
  return output_directory / "audit.json";
}
inline Path GetTrialDirectory(const Path& output_directory, const Trial& trial) {
  return trial.kind == TrialKind::kTraffic ? output_directory
                                           : output_directory / "trials" / trial.name;
}
inline Path GetJournalPath(const Path& output_directory, const Trial& trial) {
  return GetTrialDirectory(output_directory, trial) / "journal.jsonl";
}
/// Returns the path of a rotated journal segment: `journal.000001.jsonl` for `segment_number` 1.
Path GetRotatedJournalPath(const Path& directory, int64_t segment_number);
inline Path GetAgentOutputPath(const Path& output_directory, const Trial& trial) {
  return GetTrialDirectory(output_directory, trial) / "output.txt";
}

}  // namespace retrial
