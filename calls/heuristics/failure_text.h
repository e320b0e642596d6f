#pragma once

#include <string_view>

namespace retrial {

/// Whether the first 500 bytes of `text` contain an English word for failure, such as `error`.
bool MentionsFailure(std::string_view text);

/// For a `text` that mentions a failure: whether it accompanies a retry and does not report a final
/// failure. `is_annotation` is true inside a field for which IsAnnotationField() holds.
bool IsIncidentalFailureMention(std::string_view text, bool is_annotation);

/// Whether a field named `name` annotates a write, and is not its message or its outcome.
bool IsAnnotationField(std::string_view name);

}  // namespace retrial
