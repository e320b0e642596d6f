#pragma once

#include "base/files.h"
#include "clock/shared_clock.h"

namespace retrial::virtual_time {

/// Creates and maps the SharedClock file, and is the only writer of the clock offset.
class ClockMapping {
 public:
  explicit ClockMapping(const Path& directory);
  ClockMapping(const ClockMapping&) = delete;
  ClockMapping& operator=(const ClockMapping&) = delete;
  ~ClockMapping();

  const Path& path() const { return path_; }
  SharedClock* operator->() const { return shared_; }

  Nanoseconds offset() const { return offset_; }
  /// Reads the virtual CLOCK_MONOTONIC.
  Nanoseconds Now() const;

  /// Advances the clock to `target`, unless `target` is in the past.
  void JumpTo(Nanoseconds target);
  void JumpBy(Nanoseconds delta);

 private:
  void BeginOffsetInterval(Nanoseconds start_time, Nanoseconds delta);
  Nanoseconds TouchTimestampFile();
  Nanoseconds EndOffsetInterval(Nanoseconds delta);

  Path path_;
  SharedClock* shared_;
  Nanoseconds offset_ = 0;  ///< A private copy, because the agent can write to the shared one.
  FileDescriptor timestamp_file_;
};

}  // namespace retrial::virtual_time
