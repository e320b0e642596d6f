#include "isolation/network/socket_owners.h"

#include <cstring>
#include <format>
#include <set>

#include "base/process.h"
#include "base/text.h"

namespace retrial {
namespace {

/// Link targets under /proc/PID/fd, of the form `socket:[INODE]`.
using SocketLinks = std::set<std::string>;

std::string FormatSocketLink(std::string_view inode) { return std::format("socket:[{}]", inode); }

SocketOwner ClassifyOwner(SocketLinks sockets) {
  if (sockets.empty()) return SocketOwner::kNone;
  for (const pid_t pid : ListDescendants()) {
    std::error_code ignored_error;
    std::filesystem::directory_iterator file(std::format("/proc/{}/fd", pid), ignored_error);
    for (; file != std::filesystem::directory_iterator(); file.increment(ignored_error)) {
      sockets.erase(std::filesystem::read_symlink(file->path(), ignored_error));
    }
    if (sockets.empty()) return SocketOwner::kAgent;
  }
  return SocketOwner::kExternal;
}

/// /proc/net prints an address as 32-bit words in host byte order.
IpAddress ParseHexAddress(std::string_view hex) {
  constexpr size_t kHexDigitsPerWord = 8;
  IpAddress address = IpAddress::FromV4(0);
  uint8_t* next = address.bytes.data() + address.bytes.size() - hex.size() / 2;
  for (; !hex.empty(); hex.remove_prefix(kHexDigitsPerWord), next += sizeof(uint32_t)) {
    const uint32_t word = std::stoul(std::string(hex.substr(0, kHexDigitsPerWord)), nullptr, 16);
    std::memcpy(next, &word, sizeof word);
  }
  return address;
}

bool CanReceive(const IpAddress& bound, const IpAddress& destination) {
  if (bound == IpAddress{}) return true;  // An IPv6 wildcard usually accepts IPv4 too.
  return bound.IsV4() == destination.IsV4() &&
         (bound == destination || bound.IsWildcard() || destination.IsWildcard());
}

}  // namespace

SocketOwner FindSocketOwner(const Endpoint& local, Transport transport) {
  enum Column { kLocal = 1, kState = 3, kInode = 9 };
  constexpr std::string_view kListening = "0A";
  const bool is_tcp = transport == Transport::kTcp;
  const std::string port_suffix = std::format(":{:04X}", local.port);
  SocketLinks sockets;
  for (const char* version : {"", "6"}) {
    const Path file = std::format("/proc/self/net/{}{}", is_tcp ? "tcp" : "udp", version);
    const std::string table = TryReadFile(file).value_or("");
    for (const std::string_view line : Split(table, '\n')) {
      const auto row = Split(line, ' ');
      if (row.size() <= kInode || !row[kLocal].ends_with(port_suffix)) continue;
      if (is_tcp && row[kState] != kListening) continue;
      const IpAddress bound = ParseHexAddress(row[kLocal].substr(0, row[kLocal].find(':')));
      if (CanReceive(bound, local.address)) sockets.insert(FormatSocketLink(row[kInode]));
    }
  }
  return ClassifyOwner(std::move(sockets));
}

SocketOwner FindAbstractSocketOwner(const std::string& name) {
  constexpr size_t kInodeColumn = 6;
  const std::string table = ReadFile("/proc/self/net/unix");
  SocketLinks sockets;
  for (const std::string_view line : Split(table, '\n')) {
    if (!line.ends_with(" " + name)) continue;
    const auto row = Split(line, ' ');
    // A connection has no inode until it is accepted.
    if (row.size() > kInodeColumn && row[kInodeColumn] != "0") {
      sockets.insert(FormatSocketLink(row[kInodeColumn]));
    }
  }
  return ClassifyOwner(std::move(sockets));
}

}  // namespace retrial
