#pragma once

#include "injector/pipeline/request_context.h"

namespace retrial {

/// Whether the step discards the backend's response body.
bool ReplacesResponseBody(const RequestContext& context);

/// Applies the step's status, headers, body and Retry-After to `context.result`, and describes the
/// response in `context.attempt`. Send it immediately, since a Retry-After date is relative to
/// `now`.
Response BuildResponse(RequestContext& context, WallTime now);

/// An error of Retrial's own, in the generic API's format.
Response BuildInternalErrorResponse(int status, std::string_view type, std::string_view message);

/// Empty if absent. Ignores the case of names.
std::string_view FindHeader(const KeyValueList& headers, std::string_view name);
void RemoveHeader(KeyValueList& headers, std::string_view name);

}  // namespace retrial
