#pragma once

#include <string>

#include "base/file_descriptor.h"

namespace retrial {

struct ListenAddress {
  std::string host = "127.0.0.1";
  int port = 0;  ///< 0 selects a free port.
};

struct ListeningSocket {
  FileDescriptor socket;
  std::string url;  ///< Includes the selected port.
  bool is_loopback = false;
};

/// Throws a ConfigError that names `port_flag` if the address cannot be bound.
ListeningSocket OpenListeningSocket(const ListenAddress& address, const std::string& port_flag);

/// The IP address of a connected socket's peer, with an IPv4-mapped address in IPv4 form.
std::string GetPeerAddress(int socket);

}  // namespace retrial
