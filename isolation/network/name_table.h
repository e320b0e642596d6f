#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "isolation/network/endpoint.h"

namespace retrial {

/// Assigns each host name a synthetic address, so that a connection's destination identifies it.
class NameTable {
 public:
  /// The agent sends no DNS query for names in `hosts_file`, so their addresses there also map to
  /// them.
  NameTable(std::string_view hosts_file, const std::string& local_host_name);

  IpAddress GetOrAssignAddress(const std::string& name);
  std::optional<std::string> FindHostName(const IpAddress& address) const;

  /// Whether the hosts file assigns `address` to the local host name.
  bool IsLocalHostAddress(const IpAddress& address) const { return address == local_host_address_; }

  /// Returns the DNS response: one address for type A, and no records for other types. Returns
  /// nullopt if `query` is malformed.
  std::optional<std::string> AnswerQuery(std::string_view query);

 private:
  std::string local_host_name_;
  std::optional<IpAddress> local_host_address_;
  std::map<std::string, IpAddress> addresses_;
  std::map<IpAddress, std::string> names_;
};

/// Whether `address` is in the range that NameTable assigns.
bool IsSyntheticAddress(const IpAddress& address);

}  // namespace retrial
