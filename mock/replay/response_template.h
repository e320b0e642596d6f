#pragma once

#include "mock/dialects/dialect.h"
#include "recordings/api_description_index.h"

namespace retrial::dialects {

/// The real API's response according to a recording or an OpenAPI file, before this trial's writes
/// are applied.
struct ResponseTemplate {
  Response response;
  json::value body;  ///< The parsed `response.body`, for editing. Null unless it is JSON.
  /// The index of the recorded exchange; nullopt if it was generated from OpenAPI.
  std::optional<size_t> exchange_index;
};

/// Whether the operation's last path segment has a parameter, as in `/orders/{id}`.
bool TargetsSingleRecord(const OpenApi::Operation& operation);

/// Uses the operation's example if it has one, and otherwise an instance of its schema.
ResponseTemplate MakeOpenApiTemplate(const ApiDescriptionIndex::DescribedOperation& described,
                                     const Request& request, bool is_write);

}  // namespace retrial::dialects
