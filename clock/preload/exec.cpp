// Wrappers of exec and posix_spawn. They keep a child attached to the clock when it is given a
// clean environment, as by `env -i` or an MCP client. They can run after vfork, so they allocate
// only on the stack.

#include "clock/preload/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>

#include <climits>
#include <cstdarg>
#include <cstring>

#include "clock/preload/attachment.h"

namespace retrial::preload {
namespace {

using StringArray = char* const*;

constexpr const char* kPreloadVariable = "LD_PRELOAD";
/// Node's root certificates are compiled in, so it trusts the mock only through
/// NODE_EXTRA_CA_CERTS.
constexpr std::array kPreservedVariables = {kClockFileVariable, "ASAN_OPTIONS", "UV_USE_IO_URING",
                                            "NODE_EXTRA_CA_CERTS"};

std::array<std::array<char, PATH_MAX>, kPreservedVariables.size()> preserved_entries;
const char* library_path;

bool HasVariableName(const char* entry, const char* name) {
  const size_t size = strlen(name);
  return strncmp(entry, name, size) == 0 && entry[size] == '=';
}

/// Returns the `NAME=value` entry, or null.
const char* FindEntry(StringArray environment, const char* name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (HasVariableName(*environment, name)) return *environment;
  }
  return nullptr;
}

bool LacksClockVariables(StringArray environment) {
  if (GetSharedClock() == nullptr) return false;
  const char* preloads = FindEntry(environment, kPreloadVariable);
  return preloads == nullptr || strstr(preloads, library_path) == nullptr ||
         FindEntry(environment, kClockFileVariable) == nullptr;
}

/// Calls `start` with `environment`, or with a copy in which the clock's variables are restored.
template <typename Start>
int StartWithClockVariables(StringArray environment, Start start) {
  if (!LacksClockVariables(environment)) return start(environment);
  size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  auto** const entries =
      static_cast<char**>(alloca((count + kPreservedVariables.size() + 2) * sizeof(char*)));
  char** next = std::remove_copy_if(environment, environment + count, entries, [](char* entry) {
    return HasVariableName(entry, kPreloadVariable);
  });

  for (size_t index = 0; index < kPreservedVariables.size(); ++index) {
    const bool is_missing = FindEntry(environment, kPreservedVariables[index]) == nullptr;
    if (is_missing && preserved_entries[index].front() != '\0') {
      *next++ = preserved_entries[index].data();
    }
  }

  const char* preload_entry = FindEntry(environment, kPreloadVariable);
  const char* other_preloads = preload_entry == nullptr ? "" : strchr(preload_entry, '=') + 1;
  const size_t size = strlen(kPreloadVariable) + strlen(library_path) + strlen(other_preloads) + 3;
  auto* const preloads = static_cast<char*>(alloca(size));
  char* end = preloads;
  for (const char* part : {kPreloadVariable, "=", library_path, ":", other_preloads}) {
    end = stpcpy(end, part);
  }
  *next++ = preloads;
  *next = nullptr;
  return start(entries);
}

/// Calls `start` with the argv of an execl() call, and leaves `rest` after the terminating null.
template <typename Start>
int StartWithArgv(const char* first, va_list& rest, Start start) {
  va_list rest_copy;
  va_copy(rest_copy, rest);
  size_t count = 1;
  for (const char* argument = first; argument != nullptr; argument = va_arg(rest_copy, char*)) {
    ++count;
  }
  va_end(rest_copy);
  auto** const argv = static_cast<char**>(alloca(count * sizeof(char*)));
  argv[0] = const_cast<char*>(first);
  for (size_t index = 1; index < count; ++index) argv[index] = va_arg(rest, char*);
  return start(argv);
}

}  // namespace

void SaveEnvironmentVariables() {
  Dl_info library{};
  dladdr(&preserved_entries, &library);
  library_path = library.dli_fname;
  for (size_t index = 0; index < kPreservedVariables.size(); ++index) {
    const char* entry = FindEntry(environ, kPreservedVariables[index]);
    if (entry != nullptr && strlen(entry) < PATH_MAX) {
      stpcpy(preserved_entries[index].data(), entry);
    }
  }
}

WRAPPER int execve(const char* path, StringArray argv, StringArray environment) noexcept {
  return StartWithClockVariables(environment,
                                 [&](StringArray envp) { return NEXT(execve)(path, argv, envp); });
}

WRAPPER int execvpe(const char* name, StringArray argv, StringArray environment) noexcept {
  return StartWithClockVariables(environment,
                                 [&](StringArray envp) { return NEXT(execvpe)(name, argv, envp); });
}

WRAPPER int fexecve(int file, StringArray argv, StringArray environment) noexcept {
  return StartWithClockVariables(environment,
                                 [&](StringArray envp) { return NEXT(fexecve)(file, argv, envp); });
}

WRAPPER int execv(const char* path, StringArray argv) noexcept {
  return LacksClockVariables(environ) ? execve(path, argv, environ) : NEXT(execv)(path, argv);
}

WRAPPER int execvp(const char* name, StringArray argv) noexcept {
  return LacksClockVariables(environ) ? execvpe(name, argv, environ) : NEXT(execvp)(name, argv);
}

WRAPPER int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      StartWithArgv(first, rest, [&](StringArray argv) { return execv(path, argv); });
  va_end(rest);
  return result;
}

WRAPPER int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      StartWithArgv(first, rest, [&](StringArray argv) { return execvp(name, argv); });
  va_end(rest);
  return result;
}

WRAPPER int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = StartWithArgv(
      first, rest, [&](StringArray argv) { return execve(path, argv, va_arg(rest, StringArray)); });
  va_end(rest);
  return result;
}

WRAPPER int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                        const posix_spawnattr_t* attributes, StringArray argv,
                        StringArray environment) {
  return StartWithClockVariables(environment, [&](StringArray envp) {
    return NEXT(posix_spawn)(child, path, actions, attributes, argv, envp);
  });
}

WRAPPER int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                         const posix_spawnattr_t* attributes, StringArray argv,
                         StringArray environment) {
  return StartWithClockVariables(environment, [&](StringArray envp) {
    return NEXT(posix_spawnp)(child, name, actions, attributes, argv, envp);
  });
}

}  // namespace retrial::preload
