#pragma once

#include <vector>

#include "base/files.h"
#include "calls/json_fields.h"

namespace retrial {

/// A Swagger 2.0 or OpenAPI 3 description, with every file that it refers to.
class OpenApi {
 public:
  struct Operation {
    std::string method;
    /// The base path and the operation's path, split. A parameter is a `*`, as in `*.json`.
    std::vector<std::string> segments;
    size_t base_segment_count = 0;      ///< The leading segments from the server URL.
    const json::value* path = nullptr;  ///< The path item that contains the operation.
    const json::value* definition = nullptr;
  };

  /// The first success response of an operation.
  struct SuccessResponse {
    int status = 200;
    std::string media_type;  ///< Empty if there is no body.
    const json::value* schema = nullptr;
    const json::value* example = nullptr;
    std::vector<std::string> headers;
  };

  /// Throws a ConfigError.
  explicit OpenApi(const Path& file);
  OpenApi(const OpenApi&) = delete;
  OpenApi& operator=(const OpenApi&) = delete;

  /// The bundled document. Every `$ref` in it is a JSON pointer into it.
  const json::value& document() const { return document_; }
  const std::vector<Operation>& operations() const { return operations_; }
  const std::vector<std::string>& hosts() const { return hosts_; }
  /// Warnings about unresolved references, which are treated as unconstrained schemas.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Returns the target of the `$ref` in `value`, or `value` itself if it has none.
  const json::value& ResolveReference(const json::value& value) const;
  std::vector<const json::value*> GetParameters(const Operation& operation) const;
  SuccessResponse GetSuccessResponse(const Operation& operation) const;

 private:
  std::vector<std::string> ParseServers(const json::value& owner);
  void ParseOperations();

  std::vector<std::string> warnings_;
  json::value document_;
  std::vector<Operation> operations_;
  std::vector<std::string> hosts_;
};

}  // namespace retrial
