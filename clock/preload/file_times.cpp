// Wrappers of the stat family, so that a lock file or a cache entry ages with the virtual clock.
// Timestamps are translated when they are read, and do not change on disk.

#include "clock/preload/file_times.h"

#include "clock/preload/attachment.h"

// NOLINTBEGIN(bugprone-reserved-identifier): stat, in programs built for glibc before 2.33.
WRAPPER int __xstat(int version, const char* path, struct stat* status);
WRAPPER int __xstat64(int version, const char* path, struct stat64* status);
WRAPPER int __lxstat(int version, const char* path, struct stat* status);
WRAPPER int __lxstat64(int version, const char* path, struct stat64* status);
WRAPPER int __fxstat(int version, int fd, struct stat* status);
WRAPPER int __fxstat64(int version, int fd, struct stat64* status);
WRAPPER int __fxstatat(int version, int directory_fd, const char* path, struct stat* status,
                       int flags);
WRAPPER int __fxstatat64(int version, int directory_fd, const char* path, struct stat64* status,
                         int flags);
// NOLINTEND(bugprone-reserved-identifier)

namespace retrial::preload {
namespace {

template <typename Timestamp>
Nanoseconds TimestampToNanoseconds(const Timestamp& timestamp) {
  return ToNanoseconds(timespec{.tv_sec = timestamp.tv_sec, .tv_nsec = timestamp.tv_nsec});
}

/// A timestamp later than `max_real_time` was set by the program, and is already in virtual time.
template <typename Timestamp>
void ShiftTimestamp(Timestamp& timestamp, Nanoseconds max_real_time) {
  const Nanoseconds real_time = TimestampToNanoseconds(timestamp);
  if (real_time > max_real_time) return;
  const std::span<OffsetInterval> offset_intervals = GetSharedClock()->offset_intervals.used();
  const auto next_interval =
      std::ranges::upper_bound(offset_intervals, real_time, {}, &OffsetInterval::start_time);
  if (next_interval == offset_intervals.begin()) return;
  const timespec shifted = ToTimespec(real_time + std::prev(next_interval)->offset);
  timestamp.tv_sec = shifted.tv_sec;
  timestamp.tv_nsec = shifted.tv_nsec;
}

template <typename Timestamp>
void ShiftTimestamps(Timestamp& atime, Timestamp& mtime, Timestamp& ctime) {
  ShiftTimestamp(atime, Now(CLOCK_REALTIME) - GetOffset());
  ShiftTimestamp(mtime, TimestampToNanoseconds(ctime));
  ShiftTimestamp(ctime, kNever);
}

template <typename Status>
int ShiftStatResult(int result, Status* status) {
  if (result == 0 && GetOffset() != 0) {
    ShiftTimestamps(status->st_atim, status->st_mtim, status->st_ctim);
  }
  return result;
}

}  // namespace

void ShiftFileTimes(struct statx& status) {
  if (GetOffset() == 0) return;
  ShiftTimestamps(status.stx_atime, status.stx_mtime, status.stx_ctime);
  ShiftTimestamp(status.stx_btime, kNever);
}

WRAPPER int statx(int directory_fd, const char* path, int flags, unsigned mask,
                  struct statx* status) noexcept {
  const int result = NEXT(statx)(directory_fd, path, flags, mask, status);
  if (result == 0) ShiftFileTimes(*status);
  return result;
}

WRAPPER int stat(const char* path, struct stat* status) noexcept {
  return ShiftStatResult(NEXT(stat)(path, status), status);
}

WRAPPER int stat64(const char* path, struct stat64* status) noexcept {
  return ShiftStatResult(NEXT(stat64)(path, status), status);
}

WRAPPER int lstat(const char* path, struct stat* status) noexcept {
  return ShiftStatResult(NEXT(lstat)(path, status), status);
}

WRAPPER int lstat64(const char* path, struct stat64* status) noexcept {
  return ShiftStatResult(NEXT(lstat64)(path, status), status);
}

WRAPPER int fstat(int fd, struct stat* status) noexcept {
  return ShiftStatResult(NEXT(fstat)(fd, status), status);
}

WRAPPER int fstat64(int fd, struct stat64* status) noexcept {
  return ShiftStatResult(NEXT(fstat64)(fd, status), status);
}

WRAPPER int fstatat(int directory_fd, const char* path, struct stat* status, int flags) noexcept {
  return ShiftStatResult(NEXT(fstatat)(directory_fd, path, status, flags), status);
}

WRAPPER int fstatat64(int directory_fd, const char* path, struct stat64* status,
                      int flags) noexcept {
  return ShiftStatResult(NEXT(fstatat64)(directory_fd, path, status, flags), status);
}

WRAPPER int __xstat(int version, const char* path, struct stat* status) {
  return ShiftStatResult(NEXT(__xstat)(version, path, status), status);
}

WRAPPER int __xstat64(int version, const char* path, struct stat64* status) {
  return ShiftStatResult(NEXT(__xstat64)(version, path, status), status);
}

WRAPPER int __lxstat(int version, const char* path, struct stat* status) {
  return ShiftStatResult(NEXT(__lxstat)(version, path, status), status);
}

WRAPPER int __lxstat64(int version, const char* path, struct stat64* status) {
  return ShiftStatResult(NEXT(__lxstat64)(version, path, status), status);
}

WRAPPER int __fxstat(int version, int fd, struct stat* status) {
  return ShiftStatResult(NEXT(__fxstat)(version, fd, status), status);
}

WRAPPER int __fxstat64(int version, int fd, struct stat64* status) {
  return ShiftStatResult(NEXT(__fxstat64)(version, fd, status), status);
}

WRAPPER int __fxstatat(int version, int directory_fd, const char* path, struct stat* status,
                       int flags) {
  return ShiftStatResult(NEXT(__fxstatat)(version, directory_fd, path, status, flags), status);
}

WRAPPER int __fxstatat64(int version, int directory_fd, const char* path, struct stat64* status,
                         int flags) {
  return ShiftStatResult(NEXT(__fxstatat64)(version, directory_fd, path, status, flags), status);
}

}  // namespace retrial::preload
