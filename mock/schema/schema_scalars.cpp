#include "mock/schema/schema_scalars.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "base/text.h"
#include "mock/schema/pattern_generator.h"

namespace retrial::dialects {
namespace {

constexpr int64_t kMaxStringLength = 4096;

/// Returns nullopt for an unknown `format`. Host names and addresses are reserved for
/// documentation.
std::optional<std::string> GenerateFormattedString(std::string_view format, int64_t variant) {
  const int64_t number = variant + 1;
  const int64_t day = variant % 28 + 1;
  if (format == "date-time") return std::format("2030-01-{:02}T12:00:00Z", day);
  if (format == "date") return std::format("2030-01-{:02}", day);
  if (format == "time") return std::format("12:{:02}:00Z", day);
  if (format == "duration") return std::format("P{}D", number);
  if (format.ends_with("email")) return std::format("user{}@example.com", number);
  if (format.ends_with("hostname")) return std::format("host{}.example.com", number);
  if (format.starts_with("uuid")) return std::format("00000000-0000-4000-8000-{:012}", number);
  if (format == "ipv4") return std::format("192.0.2.{}", day);
  if (format == "ipv6") return std::format("2001:db8::{}", day);
  if (IsOneOf(format, {"uri", "url", "iri", "uri-reference"})) {
    return std::format("https://example.com/{}", number);
  }
  if (IsOneOf(format, {"byte", "base64"})) return "ZXhhbXBsZQ==";
  return std::nullopt;
}

std::string GenerateStringFromName(const std::string& name, int64_t variant) {
  for (const std::string_view format : {"email", "url", "uuid"}) {
    if (ToLower(name).ends_with(format)) return *GenerateFormattedString(format, variant);
  }
  if (name == "date" || name.ends_with("_date") || name.ends_with("Date")) {
    return *GenerateFormattedString("date", variant);
  }
  if (ToLower(name).ends_with("currency") && variant == 0) return "usd";
  // An id contains a digit, so that `LooksLikeId` recognises it in a path.
  const bool is_id = ToLower(name) == "id" || name.ends_with("_id") || name.ends_with("Id");
  return variant == 0 && !is_id ? "example" : std::format("{}-example", variant + 1);
}

struct Bound {
  double value;
  bool is_exclusive = false;
};

/// `sign` is 1 for a lower bound and -1 for an upper one.
Bound ParseBound(const json::value& schema, const char* inclusive_name, const char* exclusive_name,
                 double sign) {
  const Bound inclusive{GetNumberAt(schema, inclusive_name).value_or(-sign * HUGE_VAL),
                        IsTrueAt(schema, exclusive_name)};  // Draft 4 uses a boolean.
  const std::optional<double> exclusive = GetNumberAt(schema, exclusive_name);
  return exclusive && sign * *exclusive >= sign * inclusive.value ? Bound{*exclusive, true}
                                                                  : inclusive;
}

}  // namespace

std::string GenerateString(const json::value& schema, const std::string& name, int64_t variant) {
  if (auto formatted = GenerateFormattedString(GetStringAt(schema, "format"), variant))
    return *formatted;
  const size_t min_length = GetIntegerAt(schema, "minLength", 0, 0, kMaxStringLength);
  const size_t max_length =
      GetIntegerAt(schema, "maxLength", kMaxStringLength, 0, kMaxStringLength);
  std::string text = GenerateStringFromName(name, variant);
  text.resize(std::min(std::max(text.size(), min_length), max_length), 'x');

  const std::string pattern(GetStringAt(schema, "pattern"));
  if (pattern.empty() || RE2::PartialMatch(text, RE2(pattern, RE2::Quiet))) return text;
  text = GenerateMatchingString(pattern, variant);
  if (const size_t required_length = std::max<size_t>(min_length, 1);
      text.size() < required_length) {
    const size_t growth = GenerateMatchingString(pattern, variant + 1).size() - text.size();
    if (growth > 0) {
      text = GenerateMatchingString(
          pattern, variant + (required_length - text.size() + growth - 1) / growth);
    }
  }
  return text;
}

json::value GenerateNumber(const json::value& schema, bool is_integer, int64_t variant) {
  const Bound lower = ParseBound(schema, "minimum", "exclusiveMinimum", 1);
  const Bound upper = ParseBound(schema, "maximum", "exclusiveMaximum", -1);
  const double multiple = GetNumberAt(schema, "multipleOf").value_or(0);
  const double step = multiple > 0 && (!is_integer || multiple >= 1) ? multiple : 1;
  const double first =
      lower.is_exclusive ? std::floor(lower.value / step) + 1 : std::ceil(lower.value / step);
  const double last =
      upper.is_exclusive ? std::ceil(upper.value / step) - 1 : std::floor(upper.value / step);

  double number = (lower.value + upper.value) / 2;  // Used if the range contains no step.
  if (first <= last) {
    const double nearest_one = std::clamp(std::ceil(1 / step), first, last);
    number = step * (nearest_one + variant <= last ? nearest_one + variant
                                                   : std::max(first, last - variant));
  }
  constexpr double kMaxExactInteger = 9e15;
  if (number == std::floor(number) && std::abs(number) < kMaxExactInteger) {
    return static_cast<int64_t>(number);
  }
  return number;
}

bool GenerateBoolean(const std::string& name, int64_t variant) {
  static const RE2 kNegativeNames(
      "(?i)dry.?run|skip|abort|reject|refus|error|fail|block|flagged|spam|unsafe|invalid|retry"
      "|preview|simulat|more|again|(needs|requires).?(human|review|clarif|revision|approval)");
  return RE2::PartialMatch(name, kNegativeNames) == (variant % 2 == 1);
}

}  // namespace retrial::dialects
