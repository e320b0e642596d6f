#pragma once

#include <boost/beast/http/field.hpp>

#include "calls/request.h"

namespace retrial::http1 {

/// How a response can be framed on one connection.
struct Framing {
  bool keeps_alive = true;
  bool supports_chunks = true;  ///< HTTP/1.0 does not.

  bool operator==(const Framing&) const = default;
};

inline bool StatusAllowsBody(int status) { return status >= 200 && status != 204 && status != 304; }

/// Appends a final response's status line and headers, and adds Date if it is missing. Clears
/// `framing.keeps_alive` if the headers say so, or if only a close can delimit the body.
void AppendResponseHead(std::string& output, int status, const KeyValueList& headers,
                        std::optional<uint64_t> body_length, WallTime now, Framing& framing);
void AppendInterimResponse(std::string& output, int status, const KeyValueList& headers);

struct ForwardedRequest {
  const Request& request;
  std::string_view original_header_names;  ///< See `ServerStream::GetOriginalHeaderNames`.
  std::string_view authority;
  std::string_view target;
  std::optional<uint64_t> body_length;  ///< Nothing for a chunked body.
  bool forwards_expect = false;
};
/// Appends a request line and the end-to-end headers, with Host replaced.
void AppendRequestHead(std::string& output, const ForwardedRequest& forwarded);

/// Appends nothing if `data` is empty, since an empty chunk would end the body.
void AppendChunk(std::string& output, std::string_view data);
void AppendLastChunk(std::string& output, const KeyValueList& trailers);

/// Beast limits a header's name and value to 64 KiB each.
bool CanSerializeHeaders(const KeyValueList& headers);
/// Whether a header describes one connection or its framing, so that a proxy must not forward it.
bool IsHopByHopHeader(boost::beast::http::field field);
/// Whether the value of a Connection header has more than the usual `close` or `keep-alive`.
bool MayNameHeaders(std::string_view connection_options);
/// Whether a comma-separated header value contains `token`, in any case.
bool ContainsToken(std::string_view list, std::string_view token);

}  // namespace retrial::http1
