#pragma once

// A volatile field is one whose value may differ between attempts of the same call.

#include <string>
#include <string_view>

namespace retrial {

/// Whether `name` suggests a volatile field: retry metadata, a timestamp, a nonce, a signature, or
/// a trace or request id. For callers that have no control runs to compare.
bool IsVolatileFieldName(std::string_view name);

/// The volatile names that describe the retry itself: `attempt`, `retry_count`, `last_error`.
/// These are constant in control runs, so only their names reveal them. A `RequestFingerprint`
/// omits only these, because comparing control runs finds the other volatile fields.
bool IsRetryMetadataName(std::string_view name);

/// Replaces each UUID, ISO 8601 timestamp and Unix timestamp in `text` with `*`, including those
/// inside prose such as "Report made at 2027-01-02T18:00:00Z".
std::string MaskVolatileValues(std::string text);

}  // namespace retrial
