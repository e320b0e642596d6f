#include "checks/analysis/retained_attempt.h"

namespace retrial {
namespace {

bool IsRetryCountHeader(std::string_view name) {
  return name == "amz-sdk-request" || name.ends_with("retry-count") || name.ends_with("attempt");
}

}  // namespace

std::shared_ptr<Attempt> MakeRetainedCopy(const Attempt& attempt) {
  auto copy = std::make_shared<Attempt>();
  ForEachMember<Attempt>([&](auto member) {
    const void* field = &(attempt.*member.kPointer);
    if (field == &attempt.headers || (field == &attempt.body && !attempt.is_alert)) return;
    if constexpr (requires { (attempt.*member.kPointer).empty(); }) {
      if ((attempt.*member.kPointer).empty()) return;
    }
    (*copy).*member.kPointer = attempt.*member.kPointer;
  });
  for (const auto& header : attempt.headers) {
    if (IsRetryCountHeader(header.first)) copy->headers.push_back(header);
  }
  return copy;
}

}  // namespace retrial
