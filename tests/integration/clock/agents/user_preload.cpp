// A user's own preloaded library, which interposes a function that the clock library also wraps.

#include <dlfcn.h>
#include <unistd.h>

#include <ctime>

extern "C" int nanosleep(const timespec* duration, timespec* remaining_time) {
  if (write(STDOUT_FILENO, "intercepted\n", 12) < 0) return -1;
  return reinterpret_cast<decltype(&nanosleep)>(dlsym(RTLD_NEXT, "nanosleep"))(duration,
                                                                               remaining_time);
}
