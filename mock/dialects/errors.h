#pragma once

#include "mock/mock.h"

namespace retrial::dialects {

/// Returns `error_spec.status`, or the standard HTTP status for `error_spec.kind` if that is 0.
int GetErrorStatus(const ErrorSpec& error_spec);

/// Provider-neutral error text. Neither member may contain characters that JSON must escape.
struct ErrorDescription {
  std::string_view type;
  std::string_view message;
};
ErrorDescription DescribeError(const ErrorSpec& error_spec);

/// Builds the generic API's error, `{"error": {"type", "message"}}`.
Response MakeGenericError(int status, const ErrorDescription& description);
Response MakeGenericError(const ErrorSpec& error_spec);

/// The result for an error that the API itself returns, as opposed to an injected fault.
BackendResult MakeRejection(Response response);
/// A rejection with the generic API's error for `status`.
BackendResult MakeGenericRejection(int status);

}  // namespace retrial::dialects
