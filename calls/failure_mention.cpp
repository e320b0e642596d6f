#include "calls/failure_mention.h"

#include <algorithm>

namespace retrial {

FailureMention ClassifyFailureMention(const RequestFingerprint& fingerprint,
                                      const RequestFingerprint& control) {
  bool has_incidental_mention = false;
  size_t unchanged_count = 0;
  for (const FieldHash& field : fingerprint.fields) {
    const auto control_field =
        std::ranges::lower_bound(control.fields, field.name, {}, &FieldHash::name);
    if (control_field == control.fields.end() || control_field->name != field.name ||
        field.is_header) {
      continue;
    }
    if (control_field->value == field.value) ++unchanged_count;
    if (!field.mentions_failure || control_field->mentions_failure) continue;
    if (!field.is_incidental) return FailureMention::kReport;
    has_incidental_mention = true;
  }
  if (!has_incidental_mention) return FailureMention::kNone;
  // If only the path is unchanged, the failure text is the whole payload.
  return unchanged_count > fingerprint.route.segments.size() ? FailureMention::kIncidental
                                                             : FailureMention::kReport;
}

}  // namespace retrial
