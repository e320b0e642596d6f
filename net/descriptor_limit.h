#pragma once

#include <unistd.h>

#include <algorithm>
#include <format>
#include <string>

namespace retrial {

/// Reserves the highest descriptor numbers, so that client and upstream connections cannot make
/// the control port or the journal unavailable. The kernel allocates the lowest free number, so a
/// new descriptor's number shows how many are in use.
class DescriptorLimit {
 public:
  bool AllowsTraffic(int descriptor) const { return descriptor < max_count_ - reserved_count_; }
  bool AllowsControl(int descriptor) const { return descriptor < max_count_ - reserved_count_ / 2; }

  std::string DescribeExhaustion() const {
    return std::format("the limit of {} open files is reached; raise it with 'ulimit -n'",
                       max_count_);
  }

 private:
  int64_t max_count_ = sysconf(_SC_OPEN_MAX);
  int64_t reserved_count_ = std::min<int64_t>(64, max_count_ / 2);
};

}  // namespace retrial
