#include "mock/dialects/errors.h"

#include "base/text.h"
#include "mock/dialects/responses.h"

namespace retrial::dialects {

int GetErrorStatus(const ErrorSpec& error_spec) {
  if (error_spec.status != 0) return error_spec.status;
  if (error_spec.kind == ErrorKind::kCredential) return 401;
  if (error_spec.kind == ErrorKind::kPermission) return 403;
  return error_spec.kind ? 429 : 500;
}

ErrorDescription DescribeError(const ErrorSpec& error_spec) {
  if (error_spec.kind == ErrorKind::kQuota) return {"quota_exceeded", "The quota is used up."};
  switch (const int status = GetErrorStatus(error_spec)) {
    case 401:
      return {"authentication_error", "The credential is not valid."};
    case 403:
      return {"permission_error", "The credential does not allow this."};
    case 404:
      return {"not_found", "There is no such resource."};
    case 409:
      return {"conflict", "The resource has changed."};
    case 412:
      return {"precondition_failed", "The resource is not in the state that was required."};
    case 429:
      return {"rate_limit_error", "Too many requests."};
    case 408:
    case 504:
      return {"timeout", "The request timed out."};
    case 503:
    case 529:
      return {"unavailable", "The service is unavailable."};
    default:
      if (status >= 500) return {"server_error", "The server failed."};
      return {"invalid_request", "The request is not valid."};
  }
}

Response MakeGenericError(int status, const ErrorDescription& description) {
  return MakeRawJsonResponse(status, Concat(R"({"error":{"type":")", description.type,
                                            R"(","message":")", description.message, R"("}})"));
}

Response MakeGenericError(const ErrorSpec& error_spec) {
  return MakeGenericError(GetErrorStatus(error_spec), DescribeError(error_spec));
}

BackendResult MakeRejection(Response response) {
  const ResponseClass response_class = ClassifyStatus(response.status);
  return {.response = std::move(response), .response_class = response_class};
}

BackendResult MakeGenericRejection(int status) {
  return MakeRejection(MakeGenericError({.status = status}));
}

}  // namespace retrial::dialects
