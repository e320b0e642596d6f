#include "mock/dialects/responses.h"

namespace retrial::dialects {

Response MakeRawJsonResponse(int status, std::string text) {
  constexpr size_t kTypicalHeaderCount = 4;
  Response response{.status = status, .body = std::move(text)};
  response.headers.reserve(kTypicalHeaderCount);
  response.headers.emplace_back("Content-Type", "application/json");
  return response;
}

Response MakeTextResponse(int status, std::string text) {
  return {.status = status, .headers = {{"Content-Type", "text/plain"}}, .body = std::move(text)};
}

std::string FormatSseEvent(std::string_view event, const json::value& data) {
  const std::string name = event.empty() ? "" : "event: " + std::string(event) + "\n";
  return name + "data: " + SerializeJson(data) + "\n\n";
}

Response MakeSseResponse() {
  return {.headers = {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}}};
}

}  // namespace retrial::dialects
