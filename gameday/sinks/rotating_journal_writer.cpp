#include "gameday/sinks/rotating_journal_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <format>
#include <numeric>

#include "base/text.h"

namespace retrial {
namespace {

constexpr Duration kMaxFlushDelay = 50ms;
constexpr int64_t kMaxBatchBytes = 128 << 10;
/// Removing a larger file would block the event loop for too long.
constexpr int64_t kMaxSegmentBytes = 16 << 20;
constexpr int64_t kMinSegmentCount = 8;

}  // namespace

RotatingJournalWriter::RotatingJournalWriter(EventLoop& loop, Path directory, int64_t max_bytes,
                                             std::function<void(std::string_view)> on_error)
    : loop_(loop),
      directory_(std::move(directory)),
      max_bytes_(max_bytes),
      segment_bytes_(std::min(max_bytes / kMinSegmentCount, kMaxSegmentBytes)),
      on_error_(std::move(on_error)),
      file_(CreateFile(GetCurrentPath())) {}

RotatingJournalWriter::~RotatingJournalWriter() {
  on_error_ = nullptr;
  Flush();
}

void RotatingJournalWriter::Write(const Event& event) {
  AppendEventLine(first_line_.empty() ? first_line_ : batch_, event);
  if (std::ssize(batch_) >= std::min(kMaxBatchBytes, segment_bytes_ / 2)) return Flush();
  if (!flush_timer_) flush_timer_ = loop_.ScheduleTimer(kMaxFlushDelay, [this] { Flush(); });
}

void RotatingJournalWriter::Flush() {
  if (flush_timer_) loop_.CancelTimer(*std::exchange(flush_timer_, std::nullopt));
  if (batch_.empty() && file_size_ > 0) return;
  std::optional<std::string> failure;
  try {
    if (file_size_ > std::ssize(first_line_) && file_size_ + std::ssize(batch_) > segment_bytes_)
      RotateSegment();
    if (!file_) file_ = CreateFile(GetCurrentPath());
    if (file_size_ == 0) AppendLines(first_line_);
    if (gap_event_count_ > 0) {
      AppendLines(FormatGapLine() + batch_);
    } else {
      AppendLines(batch_);
    }
    gap_event_count_ = 0;
  } catch (const std::system_error& error) {
    const int64_t lost_count = std::ranges::count(batch_, '\n');
    lost_event_count_ += lost_count;
    gap_event_count_ += lost_count;
    failure = std::format("cannot write {}: {}", GetCurrentPath().string(), error.code().message());
  }
  batch_.clear();
  const bool was_failing = std::exchange(write_error_, std::move(failure)).has_value();
  if (!was_failing && write_error_ && on_error_) on_error_(*write_error_);
}

std::string RotatingJournalWriter::FormatGapLine() const {
  std::string line;
  AppendEventLine(line,
                  TimelineEvent{loop_.Now(), TimelineEventKind::kJournalGap,
                                FormatCount(gap_event_count_, "event") + " could not be written"});
  return line;
}

void RotatingJournalWriter::AppendLines(std::string_view lines) {
  try {
    WriteAll(file_.get(), lines);
    file_size_ += std::ssize(lines);
  } catch (const std::system_error&) {
    // A partial line would make the lines after it unreadable.
    if (ftruncate(file_.get(), file_size_) == 0) lseek(file_.get(), file_size_, SEEK_SET);
    throw;
  }
}

/// A rotated segment is not read until the run ends, so the next segment can reuse its pages. In a
/// virtual machine, faulting in new pages costs five times as much as the write.
void RotatingJournalWriter::EvictFromPageCache(FileDescriptor segment) {
  const bool is_eviction_pending =
      eviction_.valid() && eviction_.wait_for(0s) == std::future_status::timeout;
  if (is_eviction_pending) return;
  eviction_ = std::async([file = std::move(segment), size = file_size_]() mutable {
    // Small chunks let the event loop run between them if both threads share a core.
    constexpr int64_t kChunkBytes = 2 << 20;
    for (int64_t offset = 0; offset < size; offset += kChunkBytes) {
      sync_file_range(file.get(), offset, kChunkBytes,
                      SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER);
      posix_fadvise(file.get(), offset, kChunkBytes, POSIX_FADV_DONTNEED);
    }
    fdatasync(file.get());
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    file.Close();
  });
}

void RotatingJournalWriter::RotateSegment() {
  std::filesystem::rename(GetCurrentPath(), GetRotatedJournalPath(directory_, rotation_count_ + 1));
  ++rotation_count_;
  EvictFromPageCache(std::move(file_));
  rotated_sizes_.push_back(std::exchange(file_size_, 0));
  int64_t total_bytes = std::reduce(rotated_sizes_.begin(), rotated_sizes_.end());
  // The newest segment is never removed: readers derive the rotation count from its number.
  while (rotated_sizes_.size() > 1 && total_bytes + segment_bytes_ > max_bytes_) {
    std::filesystem::remove(
        GetRotatedJournalPath(directory_, rotation_count_ - std::ssize(rotated_sizes_) + 1));
    total_bytes -= rotated_sizes_.front();
    rotated_sizes_.pop_front();
  }
}

}  // namespace retrial
