#pragma once

#include <algorithm>
#include <cstddef>

namespace retrial::preload {

/// Returns the definition that this library interposes: in a later preloaded library, or in libc.
void* FindNextSymbol(const char* name);

template <size_t kSize>
struct SymbolName {
  consteval SymbolName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

/// Resolved at load time, because dlsym takes a lock and is not async-signal-safe.
template <SymbolName kName>
// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): GetNextAddress() handles a null value.
inline void* next_address = FindNextSymbol(kName.text);

template <SymbolName kName>
void* GetNextAddress() {
  // Other libraries' constructors run before this library's, and may call it.
  if (next_address<kName> == nullptr) next_address<kName> = FindNextSymbol(kName.text);
  return next_address<kName>;
}

}  // namespace retrial::preload

#define NEXT(function) \
  reinterpret_cast<decltype(&::function)>(::retrial::preload::GetNextAddress<#function>())

/// Exports a definition that interposes libc's.
#define WRAPPER extern "C" __attribute__((visibility("default")))
