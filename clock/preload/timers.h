#pragma once

#include "clock/shared_clock.h"

namespace retrial::preload {

/// exec deletes a process's POSIX timers, but preserves its alarm.
void ReleaseTimersDeletedByExec(SharedClock& clock);

}  // namespace retrial::preload
