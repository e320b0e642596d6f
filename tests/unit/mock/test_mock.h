#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "mock/dialects/responses.h"

namespace retrial::dialects {

struct MockResult : BackendResult {
  Classification classification;

  int status() const { return response.status; }
  json::value ParseJson() const { return ParseJsonOrNull(response.body); }
  /// Returns a response field as text, or `null` if it is absent.
  std::string operator[](std::string_view path) const {
    return FormatJsonAsText(GetValueAt(ParseJson(), path));
  }
  /// The data of each SSE event, without `[DONE]`.
  json::array ParseEvents() const;
};

/// A `Mock` with a manual clock.
class TestMock {
 public:
  explicit TestMock(const std::string& yaml = "{}", MockOptions options = {});

  /// `request_line` is `POST /orders` or `POST api.example.com/orders`.
  MockResult SendRequest(std::string_view request_line, std::string body = "",
                         KeyValueList headers = {}, bool commit = true);
  ErrorResponse BuildErrorResponse(std::string_view request_line, std::string body,
                                   KeyValueList headers, const ErrorSpec& error_spec);

  WallTime now = WallTime(1'800'000'000s);

 private:
  ApiSettings settings_;
  Mock mock_;
};

inline const KeyValueList kFormHeaders = {{"content-type", "application/x-www-form-urlencoded"}};

}  // namespace retrial::dialects
