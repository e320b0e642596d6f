#include "clock/socket_table.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>

#include <algorithm>
#include <cstring>
#include <format>

#include "base/errors.h"

namespace retrial::virtual_time {
namespace {

using Bytes = std::span<const char>;

constexpr uint32_t kAllStates = ~0U;
constexpr size_t kMaxResponseBytes = 32768;

/// Fields that an older kernel does not send remain zero.
template <typename Record>
Record DecodeRecord(Bytes bytes) {
  Record record{};
  std::copy_n(bytes.data(), std::min(bytes.size(), sizeof record),
              reinterpret_cast<char*>(&record));
  return record;
}

Bytes SkipAligned(Bytes bytes, size_t size) {
  return bytes.subspan(std::min<size_t>(NLMSG_ALIGN(size), bytes.size()));
}

/// Returns the payload of the netlink attribute `type`, or an empty span if it is absent.
Bytes FindAttribute(Bytes attributes, int type) {
  while (attributes.size() >= sizeof(nlattr)) {
    const auto header = DecodeRecord<nlattr>(attributes);
    if (header.nla_len < sizeof header || header.nla_len > attributes.size()) break;
    if (header.nla_type == type) {
      return SkipAligned(attributes.first(header.nla_len), sizeof header);
    }
    attributes = SkipAligned(attributes, header.nla_len);
  }
  return {};
}

bool IsIpv4(const Address& address) {
  return address.host[0] == 0 && address.host[1] == 0 && address.host[2] == htonl(0xffff);
}

Address MakeAddress(int family, const void* host, uint16_t network_port) {
  Address address = {.host = {0, 0, htonl(0xffff), 0}, .port = ntohs(network_port)};
  if (family == AF_INET) {
    std::memcpy(&address.host[3], host, sizeof(in_addr));
  } else {
    std::memcpy(address.host.data(), host, sizeof(in6_addr));
  }
  return address;
}

std::span<const uint32_t> GetSignificantWords(const Address& address) {
  return std::span(address.host).last(IsIpv4(address) ? 1 : 4);
}

InetSocket DecodeInetSocket(Bytes response) {
  constexpr int kWindowProbeTimer = 4;
  const auto message = DecodeRecord<inet_diag_msg>(response);
  const auto info =
      DecodeRecord<tcp_info>(FindAttribute(SkipAligned(response, sizeof message), INET_DIAG_INFO));
  const inet_diag_sockid& id = message.id;
  return {.endpoints = {.local = MakeAddress(message.idiag_family, id.idiag_src, id.idiag_sport),
                        .remote = MakeAddress(message.idiag_family, id.idiag_dst, id.idiag_dport)},
          .state = static_cast<TcpState>(message.idiag_state),
          .inode = message.idiag_inode,
          .unread_bytes = message.idiag_rqueue,
          .unacknowledged_bytes = message.idiag_wqueue,
          .unsent_bytes = info.tcpi_notsent_bytes,
          .sent_bytes = info.tcpi_bytes_sent - info.tcpi_bytes_retrans,
          .received_bytes = info.tcpi_bytes_received,
          .is_peer_window_zero = message.idiag_timer == kWindowProbeTimer};
}

UnixSocket DecodeUnixSocket(Bytes response) {
  constexpr uint8_t kShutdownBothDirections = 3;
  const auto message = DecodeRecord<unix_diag_msg>(response);
  const Bytes attributes = SkipAligned(response, sizeof message);
  const Bytes name_bytes = FindAttribute(attributes, UNIX_DIAG_NAME);
  std::string name(name_bytes.begin(), name_bytes.end());
  if (name.starts_with('\0')) name[0] = '@';
  std::erase(name, '\0');
  const bool is_connected = static_cast<TcpState>(message.udiag_state) == TcpState::kEstablished;
  return {.is_connection = is_connected && message.udiag_type != SOCK_DGRAM,
          .has_peer_closed = DecodeRecord<uint8_t>(FindAttribute(attributes, UNIX_DIAG_SHUTDOWN)) ==
                             kShutdownBothDirections,
          .peer_inode = DecodeRecord<uint32_t>(FindAttribute(attributes, UNIX_DIAG_PEER)),
          .name = name};
}

}  // namespace

Address Address::FromSockaddr(const sockaddr_storage& address) {
  const Bytes bytes(reinterpret_cast<const char*>(&address), sizeof address);
  if (address.ss_family == AF_INET) {
    const auto ipv4 = DecodeRecord<sockaddr_in>(bytes);
    return MakeAddress(AF_INET, &ipv4.sin_addr, ipv4.sin_port);
  }
  const auto ipv6 = DecodeRecord<sockaddr_in6>(bytes);
  return MakeAddress(AF_INET6, &ipv6.sin6_addr, ipv6.sin6_port);
}

bool Address::IsLoopback() const {
  if (IsIpv4(*this)) return ntohl(host[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  return std::memcmp(host.data(), &in6addr_loopback, sizeof host) == 0;
}

std::string Address::ToString() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool ipv4 = IsIpv4(*this);
  inet_ntop(ipv4 ? AF_INET : AF_INET6, GetSignificantWords(*this).data(), text.data(), text.size());
  return ipv4 ? std::format("{}:{}", text.data(), port) : std::format("[{}]:{}", text.data(), port);
}

SocketTable::SocketTable()
    : netlink_(CheckSyscall(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG),
                            "opening sock_diag")),
      buffer_(kMaxResponseBytes) {}

template <typename Request>
void SocketTable::SendQuery(const Request& request, uint16_t flags,
                            const std::function<void(Bytes)>& on_response) {
  struct {
    nlmsghdr header;
    Request request;
  } query = {.request = request};
  query.header = {.nlmsg_len = sizeof query,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = static_cast<uint16_t>(NLM_F_REQUEST | flags)};
  CheckSyscall(TEMP_FAILURE_RETRY(write(netlink_.get(), &query, sizeof query)),
               "querying sock_diag");
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(netlink_.get(), buffer_.data(), buffer_.size()));
    Bytes responses(buffer_.data(), CheckSyscall(size, "reading sock_diag"));
    while (!responses.empty()) {
      const auto header = DecodeRecord<nlmsghdr>(responses);
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return;  // NLMSG_DONE, or no such socket.
      on_response(SkipAligned(responses.first(header.nlmsg_len), sizeof header));
      if ((header.nlmsg_flags & NLM_F_MULTI) == 0) return;
      responses = SkipAligned(responses, header.nlmsg_len);
    }
  }
}

std::optional<InetSocket> SocketTable::FindTcp(const SocketPair& endpoints) {
  inet_diag_req_v2 request = {
      .sdiag_family = static_cast<uint8_t>(IsIpv4(endpoints.local) ? AF_INET : AF_INET6),
      .sdiag_protocol = IPPROTO_TCP,
      .idiag_ext = 1 << (INET_DIAG_INFO - 1),
      .idiag_states = kAllStates,
      .id = {.idiag_sport = htons(endpoints.local.port),
             .idiag_dport = htons(endpoints.remote.port),
             .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  std::ranges::copy(GetSignificantWords(endpoints.local), request.id.idiag_src);
  std::ranges::copy(GetSignificantWords(endpoints.remote), request.id.idiag_dst);
  std::optional<InetSocket> found;
  SendQuery(request, 0, [&](Bytes response) { found = DecodeInetSocket(response); });
  return found;
}

std::vector<InetSocket> SocketTable::ListSockets(int family, int protocol) {
  const inet_diag_req_v2 request = {
      .sdiag_family = static_cast<uint8_t>(family),
      .sdiag_protocol = static_cast<uint8_t>(protocol),
      .idiag_states = kAllStates & ~(1U << static_cast<int>(TcpState::kTimeWait))};
  std::vector<InetSocket> found;
  SendQuery(request, NLM_F_DUMP,
            [&](Bytes response) { found.push_back(DecodeInetSocket(response)); });
  return found;
}

std::optional<UnixSocket> SocketTable::FindUnix(ino_t inode) {
  const unix_diag_req request = {.sdiag_family = AF_UNIX,
                                 .udiag_states = kAllStates,
                                 .udiag_ino = static_cast<uint32_t>(inode),
                                 .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                 .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::optional<UnixSocket> found;
  SendQuery(request, 0, [&](Bytes response) { found = DecodeUnixSocket(response); });
  return found;
}

}  // namespace retrial::virtual_time
