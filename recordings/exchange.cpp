#include "recordings/exchange.h"

#include <re2/re2.h>

#include "base/text.h"

namespace retrial {

bool RecordedExchange::SetUrl(std::string_view url) {
  const size_t scheme_end = url.find("://");
  const std::string scheme = ToLower(url.substr(0, scheme_end));
  if (scheme_end == std::string_view::npos || !IsOneOf(scheme, {"http", "https"})) return false;
  url = url.substr(0, url.find('#')).substr(scheme_end + 3);
  std::string_view authority = url.substr(0, url.find_first_of("/?"));
  const std::string target(url.substr(authority.size()));
  authority.remove_prefix(authority.rfind('@') + 1);
  const std::string_view default_port = scheme == "https" ? ":443" : ":80";
  if (authority.ends_with(default_port)) authority.remove_suffix(default_port.size());
  origin = scheme + "://" + ToLower(authority);
  request.host =
      ToLower(authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':')));
  request.SetTarget(target.starts_with('/') ? target : "/" + target);
  return true;
}

void RecordedExchange::AddHeader(std::string_view name, std::string_view value) {
  static const RE2 kToken(R"([\w!#$%&'*+.^`|~-]+)");
  static const RE2 kNotReplayed(
      "(?i)connection|keep-alive|transfer-encoding|trailer|upgrade|alt-svc|date|age|expires"
      "|content-(length|encoding|md5|digest)|(repr-)?digest|x-amz-(crc32|checksum-.*)|proxy-.*"
      "|retry-after.*|.*should-retry|.*rate-?limit.*|idempot.*-replayed");
  const std::string text(name);
  if (!RE2::FullMatch(text, kToken) || RE2::FullMatch(text, kNotReplayed)) return;
  // Firefox joins the values of a repeated header with line breaks.
  for (const std::string_view line : Split(value, '\n')) {
    headers.emplace_back(text, ReplaceAll(std::string(line), "\r", ""));
  }
}

std::string RecordedExchange::GetMediaType() const {
  for (const auto& [name, value] : headers) {
    if (!EqualsIgnoringCase(name, "content-type")) continue;
    return ToLower(Trim(std::string_view(value).substr(0, value.find(';'))));
  }
  return {};
}

}  // namespace retrial
