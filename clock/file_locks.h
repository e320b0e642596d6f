#pragma once

#include <sys/types.h>

#include <map>

namespace retrial::virtual_time {

/// Whether the file lock that `waiter` is blocked on is held within the process tree, so that no
/// external process can end the wait. `live_threads` maps each process to one of its threads.
bool IsLockHeldInTree(pid_t waiter, const std::map<pid_t, pid_t>& live_threads);

}  // namespace retrial::virtual_time
