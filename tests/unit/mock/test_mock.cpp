#include "tests/unit/mock/test_mock.h"

#include "recordings/api_description_index.h"

namespace retrial::dialects {
namespace {

Request MakeRequest(std::string_view request_line, std::string body, KeyValueList headers) {
  const size_t space = request_line.find(' ');
  const size_t slash = request_line.find('/');
  Request request{.method = std::string(request_line.substr(0, space)),
                  .host = std::string(request_line.substr(space + 1, slash - space - 1)),
                  .headers = std::move(headers),
                  .body = std::move(body)};
  request.headers.emplace_back("host", request.host.empty() ? "127.0.0.1:1" : request.host);
  request.SetTarget(request_line.substr(slash));
  return request;
}

ApiSettings ParseSettings(const std::string& yaml) {
  ApiSettings settings = ReadApiSettings(Yaml::Parse(yaml, "retrial.yaml"));
  LoadApiDescriptions(settings);
  return settings;
}

}  // namespace

json::array MockResult::ParseEvents() const {
  json::array events;
  for (const std::string& event : response.sse_events) {
    EXPECT_TRUE(event.ends_with("\n\n"));
    const json::value data = ParseJsonOrNull(event.substr(event.find("data: ") + 6));
    if (!data.is_null()) events.push_back(data);
  }
  return events;
}

TestMock::TestMock(const std::string& yaml, MockOptions options)
    : settings_(ParseSettings(yaml)), mock_(settings_, [&] {
        options.get_time = [this] { return now; };
        return options;
      }()) {}

MockResult TestMock::SendRequest(std::string_view request_line, std::string body,
                                 KeyValueList headers, bool commit) {
  const Request request = MakeRequest(request_line, std::move(body), std::move(headers));
  const Classification classification = mock_.ClassifyRequest(request);
  return {mock_.ExecuteRequest(request, classification, commit), classification};
}

ErrorResponse TestMock::BuildErrorResponse(std::string_view request_line, std::string body,
                                           KeyValueList headers, const ErrorSpec& error_spec) {
  const Request request = MakeRequest(request_line, std::move(body), std::move(headers));
  return mock_.BuildErrorResponse(request, mock_.ClassifyRequest(request), error_spec);
}

}  // namespace retrial::dialects
