#include "clock/clock_mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <format>
#include <thread>

#include "base/duration.h"
#include "base/errors.h"

namespace retrial::virtual_time {

ClockMapping::ClockMapping(const Path& directory)
    : timestamp_file_(CheckSyscall(memfd_create("timestamps", MFD_CLOEXEC), "creating a memfd")) {
  uint64_t cookie = 0;
  CheckSyscall(getrandom(&cookie, sizeof cookie, 0), "generating a random number");
  path_ = std::filesystem::absolute(directory) / std::format("clock-{:016x}", cookie);

  const std::string action = "creating " + path_.string();
  const FileDescriptor file(
      CheckSyscall(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), action));
  CheckSyscall(ftruncate(file.get(), sizeof(SharedClock)), action);
  void* address =
      mmap(nullptr, sizeof(SharedClock), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) ThrowErrno(action);
  // A forked child must not appear attached before it has called exec and loaded the library.
  madvise(address, sizeof(SharedClock), MADV_DONTFORK);
  // The file is sparse, and readahead would fill megabytes of page cache with zeroes.
  madvise(address, sizeof(SharedClock), MADV_RANDOM);
  shared_ = static_cast<SharedClock*>(address);
  shared_->cookie = cookie;
}

ClockMapping::~ClockMapping() {
  munmap(shared_, sizeof(SharedClock));
  unlink(path_.c_str());
}

Nanoseconds ClockMapping::Now() const {
  timespec real{};
  clock_gettime(CLOCK_MONOTONIC, &real);
  return ToNanoseconds(real) + offset_;
}

void ClockMapping::JumpTo(Nanoseconds target) {
  const Nanoseconds start_time = EndOffsetInterval(target - Now());
  BeginOffsetInterval(start_time, std::max<Nanoseconds>(target - Now(), 0));
}

void ClockMapping::JumpBy(Nanoseconds delta) {
  BeginOffsetInterval(EndOffsetInterval(delta), delta);
}

void ClockMapping::BeginOffsetInterval(Nanoseconds start_time, Nanoseconds delta) {
  offset_ += delta;
  auto& offset_intervals = shared_->offset_intervals;
  const size_t count = offset_intervals.used().size();
  if (count < offset_intervals.items.size()) {
    offset_intervals.items[count] = {.start_time = start_time, .offset = offset_};
    offset_intervals.count = count + 1;
  } else {
    // The table is full: files written from now on no longer age with jumps.
    offset_intervals.items.back().offset = offset_;
  }
  shared_->offset = offset_;
}

Nanoseconds ClockMapping::TouchTimestampFile() {
  struct stat status = {};
  futimens(timestamp_file_.get(), nullptr);
  fstat(timestamp_file_.get(), &status);
  return ToNanoseconds(status.st_ctim);
}

/// Returns a time that is later than all existing file timestamps and no later than future ones.
///
/// The kernel takes file timestamps from a coarse clock that ticks every few milliseconds. Since
/// Linux 6.13 (multigrain timestamps), updating a file whose timestamp was just queried advances
/// that clock immediately, for all files. On older kernels this waits for the tick, but only if
/// `delta` is at least kLongJumpThreshold.
Nanoseconds ClockMapping::EndOffsetInterval(Nanoseconds delta) {
  constexpr Nanoseconds kLongJumpThreshold = 2 * kSecond;
  const Nanoseconds last_timestamp = TouchTimestampFile();
  while (TouchTimestampFile() == last_timestamp && delta >= kLongJumpThreshold) {
    std::this_thread::sleep_for(250us);
  }
  return last_timestamp + 1;
}

}  // namespace retrial::virtual_time
