#pragma once

#include "calls/json_fields.h"
#include "mock/mock.h"

namespace retrial::dialects {

Response MakeRawJsonResponse(int status, std::string text);
inline Response MakeJsonResponse(int status, const json::value& body) {
  return MakeRawJsonResponse(status, SerializeJson(body));
}
Response MakeTextResponse(int status, std::string text);

/// Formats a server-sent event. If `event` is empty, it has only a `data` line.
std::string FormatSseEvent(std::string_view event, const json::value& data);
/// A `text/event-stream` response with no events yet.
Response MakeSseResponse();

}  // namespace retrial::dialects
