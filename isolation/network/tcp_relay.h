#pragma once

#include <vector>

#include "isolation/helper_process.h"
#include "isolation/network/allow_list.h"

namespace retrial {

/// Forwards connections to the allowed services. It runs in a separate process outside every trial,
/// because a supervisor's network namespace may have no route to them.
class TcpRelay {
 public:
  explicit TcpRelay(const std::vector<AllowedService>& services);

  /// Forwards the blocking socket `connection` to the service at `index`. Any fork of the creating
  /// process may call it.
  void ForwardConnection(const FileDescriptor& connection, size_t index) const;

 private:
  HelperProcess process_;
};

}  // namespace retrial
