#include "injector/protocols/http1/serializer.h"

#include <algorithm>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <memory_resource>

#include "base/text.h"
#include "injector/pipeline/http_date.h"

namespace retrial::http1 {
namespace {

namespace http = boost::beast::http;

using Fields = http::basic_fields<std::pmr::polymorphic_allocator<char>>;
constexpr unsigned kHttpVersion = 11;

/// Beast allocates each field separately, so they are placed in a buffer on the stack.
template <bool IsRequest>
struct StackHeader {
  std::array<std::byte, 4096> buffer;
  std::pmr::monotonic_buffer_resource memory{buffer.data(), buffer.size()};
  http::header<IsRequest, Fields> header{Fields::allocator_type(&memory)};

  StackHeader() {}  // Leaves `buffer` uninitialized.
};

template <typename BufferSequence>
void AppendBuffers(std::string& output, const BufferSequence& buffers) {
  for (const boost::asio::const_buffer buffer : buffers) {
    output.append(static_cast<const char*>(buffer.data()), buffer.size());
  }
}

void InsertHeaders(Fields& fields, const KeyValueList& headers) {
  for (const auto& [name, value] : headers) {
    // A response may echo the client's text, which must not start a header of its own.
    fields.insert(name, std::string_view(value).substr(0, FindAnyOf<'\r', '\n'>(value)));
  }
}

void AppendResponseFields(std::string& output, int status, http::header<false, Fields>& header) {
  constexpr size_t kTypicalResponseBytes = 400;
  output.reserve(output.size() + kTypicalResponseBytes);
  if (http::int_to_status(status) == http::status::unknown) {
    header.reason(status == 103 ? "Early Hints" : "Unknown");
  }
  const Fields::writer writer(header, kHttpVersion, status);
  AppendBuffers(output, writer.get());
}

/// Clears `framing.keeps_alive` as `AppendResponseHead` does.
std::string SerializeResponseHead(int status, const KeyValueList& headers,
                                  std::optional<uint64_t> body_length, std::string_view date,
                                  Framing& framing) {
  StackHeader<false> storage;
  auto& header = storage.header;
  InsertHeaders(header, headers);
  bool has_date = false;
  for (const auto& field : header) {
    has_date = has_date || field.name() == http::field::date;
    if (field.name() == http::field::connection && ContainsToken(field.value(), "close")) {
      framing.keeps_alive = false;
    }
  }
  if (!has_date) header.insert(http::field::date, date);
  if (StatusAllowsBody(status)) {
    if (body_length) {
      header.insert(http::field::content_length, std::to_string(*body_length));
    } else if (framing.supports_chunks) {
      header.insert(http::field::transfer_encoding, "chunked");
    } else {
      framing.keeps_alive = false;
    }
  }
  if (!framing.keeps_alive || !framing.supports_chunks) {
    header.set(http::field::connection, framing.keeps_alive ? "keep-alive" : "close");
  }
  std::string head;
  AppendResponseFields(head, status, header);
  return head;
}

/// The last response head. Injected errors repeat theirs, which then needs no serializing.
struct ResponseHeadCache {
  std::chrono::sys_seconds second;
  std::string date;
  int status = 0;
  KeyValueList headers;
  std::optional<uint64_t> body_length;
  Framing requested_framing;
  Framing resulting_framing;
  std::string head;
};

}  // namespace

void AppendResponseHead(std::string& output, int status, const KeyValueList& headers,
                        std::optional<uint64_t> body_length, WallTime now, Framing& framing) {
  thread_local ResponseHeadCache cache;
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  if (cache.second != second) cache = {.second = second, .date = FormatHttpDate(now)};
  if (cache.status != status || cache.body_length != body_length ||
      cache.requested_framing != framing || cache.headers != headers) {
    cache.status = 0;  // In case serializing throws.
    cache.requested_framing = cache.resulting_framing = framing;
    cache.head =
        SerializeResponseHead(status, headers, body_length, cache.date, cache.resulting_framing);
    cache.headers = headers;
    cache.body_length = body_length;
    cache.status = status;
  }
  framing = cache.resulting_framing;
  constexpr uint64_t kMaxReservedBodyBytes = 4096;
  output.reserve(output.size() + cache.head.size() +
                 std::min(body_length.value_or(0), kMaxReservedBodyBytes));
  output += cache.head;
}

void AppendInterimResponse(std::string& output, int status, const KeyValueList& headers) {
  StackHeader<false> storage;
  InsertHeaders(storage.header, headers);
  AppendResponseFields(output, status, storage.header);
}

void AppendRequestHead(std::string& output, const ForwardedRequest& forwarded) {
  constexpr size_t kTypicalRequestBytes = 1000;
  const Request& request = forwarded.request;
  StackHeader<true> storage;
  auto& header = storage.header;
  header.method_string(request.method);
  header.target(forwarded.target);
  header.insert(http::field::host, forwarded.authority);

  std::string_view connection_options = request.GetHeader("connection");
  if (!MayNameHeaders(connection_options)) connection_options = {};
  std::string_view original_names = forwarded.original_header_names;
  bool has_content_length = false;
  for (const auto& [name, value] : request.headers) {
    const std::string_view original_name = original_names.substr(0, name.size());
    original_names.remove_prefix(original_name.size());
    const http::field field = http::string_to_field(name);
    has_content_length = has_content_length || field == http::field::content_length;
    if (field == http::field::te && ContainsToken(value, "trailers")) {
      header.set(http::field::te, "trailers");
    } else if (field != http::field::host &&
               (field != http::field::expect || forwarded.forwards_expect) &&
               !IsHopByHopHeader(field) && !ContainsToken(connection_options, name)) {
      header.insert(field, original_name.empty() ? name : original_name, value);
    }
  }
  if (!forwarded.body_length) {
    header.insert(http::field::transfer_encoding, "chunked");
  } else if (has_content_length) {
    header.insert(http::field::content_length, std::to_string(*forwarded.body_length));
  }
  output.reserve(output.size() + kTypicalRequestBytes);
  const Fields::writer writer(header, kHttpVersion, header.method());
  AppendBuffers(output, writer.get());
}

void AppendChunk(std::string& output, std::string_view data) {
  if (data.empty()) return;
  AppendBuffers(output, http::make_chunk(boost::asio::const_buffer(data.data(), data.size())));
}

void AppendLastChunk(std::string& output, const KeyValueList& trailers) {
  if (trailers.empty()) return AppendBuffers(output, http::make_chunk_last());
  StackHeader<false> storage;
  InsertHeaders(storage.header, trailers);
  const Fields::writer writer(storage.header);
  AppendBuffers(output, http::make_chunk_last(writer.get()));
}

bool CanSerializeHeaders(const KeyValueList& headers) {
  constexpr size_t kMaxFieldBytes = UINT16_MAX - 2;
  return std::ranges::all_of(headers, [](const auto& header) {
    return std::max(header.first.size(), header.second.size()) <= kMaxFieldBytes;
  });
}

bool IsHopByHopHeader(http::field field) {
  using enum http::field;
  return field == connection || field == keep_alive || field == proxy_connection || field == te ||
         field == transfer_encoding || field == upgrade || field == proxy_authenticate ||
         field == proxy_authorization || field == content_length;
}

bool MayNameHeaders(std::string_view connection_options) {
  return !EqualsIgnoringCase(connection_options, "keep-alive") &&
         !EqualsIgnoringCase(connection_options, "close");
}

bool ContainsToken(std::string_view list, std::string_view token) {
  return list.size() >= token.size() && http::token_list(list).exists(token);
}

}  // namespace retrial::http1
