#pragma once

#include <deque>
#include <future>

#include "journal/journal.h"
#include "net/event_loop.h"

namespace retrial {

/// Writes the journal of a long-running server to `journal.jsonl`, rotates it into segments, and
/// removes the oldest segments to stay under `max_bytes`. An event is written within 50 ms. A write
/// error never throws, so that it cannot stop the traffic.
class RotatingJournalWriter {
 public:
  /// `on_error` is called for the first of consecutive failed writes. Throws if the file cannot be
  /// created.
  RotatingJournalWriter(EventLoop& loop, Path directory, int64_t max_bytes,
                        std::function<void(std::string_view)> on_error);
  RotatingJournalWriter(const RotatingJournalWriter&) = delete;
  ~RotatingJournalWriter();

  /// The first event is repeated at the start of every segment.
  void Write(const Event& event);
  void Flush();

  /// The error of the last write, if it failed.
  const std::optional<std::string>& write_error() const { return write_error_; }
  /// Counts the events of failed writes, not those that rotation removed.
  int64_t lost_event_count() const { return lost_event_count_; }

 private:
  Path GetCurrentPath() const { return directory_ / "journal.jsonl"; }
  std::string FormatGapLine() const;
  void AppendLines(std::string_view lines);
  void EvictFromPageCache(FileDescriptor segment);
  void RotateSegment();

  EventLoop& loop_;
  Path directory_;
  int64_t max_bytes_;
  int64_t segment_bytes_;
  std::function<void(std::string_view)> on_error_;

  FileDescriptor file_;
  int64_t file_size_ = 0;
  std::deque<int64_t> rotated_sizes_;  ///< Of the remaining segments, oldest first.
  int64_t rotation_count_ = 0;
  std::future<void> eviction_;

  std::string first_line_;
  std::string batch_;
  std::optional<EventLoop::TimerId> flush_timer_;
  std::optional<std::string> write_error_;
  int64_t lost_event_count_ = 0;
  int64_t gap_event_count_ = 0;  ///< Events lost since the last successful write.
};

}  // namespace retrial
