#pragma once

#include "base/duration.h"
#include "calls/request.h"

namespace retrial {

/// A request to a real service, and its response.
struct RecordedExchange {
  std::string origin;  ///< `https://api.example.com`.
  Request request;     ///< Of its headers, only Content-Type.
  int status = 0;
  KeyValueList headers;
  std::string body;
  WallTime started_at{};

  /// Sets the origin and the request's host and target. False unless it is an HTTP or HTTPS URL.
  bool SetUrl(std::string_view url);
  /// Adds a response header, unless it is specific to the connection, the encoding or the time.
  void AddHeader(std::string_view name, std::string_view value);
  /// In lower case, without parameters.
  std::string GetMediaType() const;
};

}  // namespace retrial
