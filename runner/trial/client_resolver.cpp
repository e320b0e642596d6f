#include "runner/trial/client_resolver.h"

#include <sys/socket.h>

#include <format>

#include "base/process.h"
#include "clock/open_files.h"

namespace retrial {

std::optional<std::string> ClientResolver::FindClientName(int socket) {
  const auto get_address = [socket](auto get_socket_name) {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    get_socket_name(socket, reinterpret_cast<sockaddr*>(&storage), &size);
    return virtual_time::Address::FromSockaddr(storage);
  };
  const auto peer_socket = socket_table_.FindTcp(
      {.local = get_address(getpeername), .remote = get_address(getsockname)});
  if (!peer_socket) return std::nullopt;
  for (const pid_t pid : ListDescendants()) {
    virtual_time::OpenFiles files;
    files.AddFilesOfProcess(pid, pid);
    if (!files.sockets.contains(peer_socket->inode)) continue;
    const auto entry =
        agent_number_by_session_.try_emplace(getsid(pid), agent_number_by_session_.size() + 1)
            .first;
    return std::format("agent-{}", entry->second);
  }
  return std::nullopt;
}

}  // namespace retrial
