#pragma once

#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "journal/attempt.h"

namespace retrial {

/// Returns the first value for `name`, or an empty string.
[[gnu::always_inline]] inline std::string_view FindValue(const KeyValueList& pairs,
                                                         std::string_view name) {
  for (const auto& [key, value] : pairs) {
    if (key == name) return value;
  }
  return {};
}

/// A received request. It is not redacted, and so is never written to disk.
struct Request {
  std::string method;
  std::string host;       ///< Lower case, without a port; empty for the mock's own address.
  std::string authority;  ///< The host and any port, as the client sent them.
  bool uses_tls = false;  ///< It arrived over TLS, or its URL's scheme was https.
  std::string target;     ///< Path and query as they were sent.
  std::string path;       ///< Percent-decoded.
  KeyValueList query;     ///< Decoded.
  KeyValueList headers;   ///< Names in lower case.
  std::string body;       ///< Decompressed.

  /// Sets `target`, `path` and `query`. Characters that are invalid in a URL are kept unchanged.
  void SetTarget(std::string_view path_and_query);

  /// Empty if absent.
  [[gnu::always_inline]] std::string_view GetHeader(std::string_view lower_case_name) const {
    return FindValue(headers, lower_case_name);
  }
  std::string_view GetQueryValue(std::string_view name) const;

  /// Returns the body parsed as JSON, regardless of Content-Type, or a form as an object of
  /// strings, or else a JSON null. The result is cached, so `body` must not change after the first
  /// call.
  const boost::json::value& GetDocument() const;
  /// Returns the document's field at a path such as `messages.0.role`, or null if it is absent.
  const boost::json::value* FindField(std::string_view dotted_path) const;
  /// Returns FormatJsonAsText() of that field, or an empty string if it is absent.
  std::string GetFieldText(std::string_view dotted_path) const;

  /// Returns the document with each long string replaced by its digest. Parsing a prompt costs far
  /// more than forwarding it, so use this for a request that the mock may not have to serve.
  const boost::json::value& GetCompactDocument() const;
  bool HasField(std::string_view dotted_path) const;
  /// Returns the compact document if any string was replaced, and otherwise a JSON null.
  const boost::json::value& GetHashedDocument() const;

  /// Releases both cached documents.
  void ReleaseParsedDocument();

  mutable std::optional<boost::json::value> parsed_document;
  mutable std::optional<boost::json::value> hashed_document;
};

/// Returns the same value as Request::GetDocument(), uncached and allocated from `storage`.
boost::json::value ParseDocument(const Request& request, boost::json::storage_ptr storage = {});

/// Decodes a query string or a URL-encoded form.
KeyValueList ParseForm(std::string_view encoded);

const boost::json::value* FindField(const boost::json::value& document,
                                    std::string_view dotted_path);

/// Returns a string's content without quotes, and any other value serialized as JSON.
std::string FormatJsonAsText(const boost::json::value& value);

}  // namespace retrial
