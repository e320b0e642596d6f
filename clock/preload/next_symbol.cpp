#include "clock/preload/next_symbol.h"

#include <dlfcn.h>

#include <cerrno>

namespace retrial::preload {
namespace {

#if defined(__x86_64__)
constexpr const char* kOldestVersion = "GLIBC_2.2.5";
#else
constexpr const char* kOldestVersion = "GLIBC_2.17";
#endif

}  // namespace

void* FindNextSymbol(const char* name) {
  const int saved_errno = errno;
  void* address = dlsym(RTLD_NEXT, name);
  // Compatibility symbols of glibc, such as __xstat, have no default version.
  if (address == nullptr) address = dlvsym(RTLD_NEXT, name, kOldestVersion);
  if (address == nullptr) address = dlvsym(RTLD_NEXT, name, "GLIBC_2.4");
  if (address == nullptr) dlerror();  // Clears the error, which the program must not see.
  errno = saved_errno;
  return address;
}

}  // namespace retrial::preload
