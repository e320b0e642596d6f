#include "clock/preload/attachment.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>

#include "clock/preload/exec.h"
#include "clock/preload/timed_wait.h"
#include "clock/preload/timers.h"

namespace retrial::preload {
namespace {

std::atomic<SharedClock*> attached_clock;
std::atomic<bool> has_tried_to_attach;

void AttachClock() {
  // A sanitizer's startup code calls libc before `environ` is set.
  if (environ == nullptr || has_tried_to_attach.exchange(true)) return;
  const char* path = getenv(kClockFileVariable);
  if (path == nullptr) return;
  const long file = InvokeSyscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  const long address = InvokeSyscall(SYS_mmap, nullptr, sizeof(SharedClock), PROT_READ | PROT_WRITE,
                                     MAP_SHARED, file, 0L);
  InvokeSyscall(SYS_close, file);
  if (address < 0) return;

  auto* clock = reinterpret_cast<SharedClock*>(address);
  InstallWakeHandler(*clock);
  ReleaseTimersDeletedByExec(*clock);
  SaveEnvironmentVariables();
  attached_clock = clock;
}

__attribute__((constructor)) void AttachAtLoad() { AttachClock(); }

}  // namespace

SharedClock* GetSharedClock() {
  if (!has_tried_to_attach) AttachClock();
  return attached_clock;
}

Nanoseconds GetOffset() {
  const SharedClock* clock = GetSharedClock();
  return clock == nullptr ? 0 : clock->offset.load();
}

Nanoseconds Now(clockid_t clock) {
  timespec real_time{};
  InvokeSyscall(SYS_clock_gettime, clock, &real_time);
  return ToNanoseconds(real_time) + GetOffset();
}

bool IsVirtualClock(clockid_t clock) {
  return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID;
}

}  // namespace retrial::preload
