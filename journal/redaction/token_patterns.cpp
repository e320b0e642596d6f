#include "journal/redaction/token_patterns.h"

#include <re2/re2.h>

#include <array>
#include <bit>
#include <cstdint>

#include "base/text.h"
#include "journal/redaction/ascii.h"
#include "journal/redaction/secret_names.h"

namespace retrial {
namespace {

/// Every match of the regular expression in FindTokenPatterns() contains one of these.
constexpr std::string_view kTokenLiterals[] = {
    "sk-",    "sk_",   "rk_",         "whsec_",      "ghp_",       "gho_",        "ghu_",
    "ghs_",   "ghr_",  "github_pat_", "glpat-",      "xoxa-",      "xoxb-",       "xoxe-",
    "xoxp-",  "xoxr-", "xoxs-",       "xapp-",       "AKIA",       "ASIA",        "AIza",
    "ya29.",  "hf_",   "npm_",        "SG.",         "eyJ",        "PRIVATE KEY", "Bearer ",
    "Basic ", "://",   "/bot",        "/services/T", "/triggers/", "/workflows/", "/webhookb2/",
    "hook/",  "hooks/"};

/// The capture groups of that expression.
enum TokenGroup : uint8_t {
  kVendorToken = 1,
  kPrivateKey,
  kAuthorizationToken,
  kUrlPassword,
  kUrlToken,
  kVendorWebhookToken,
  kWebhookPath,
  kTokenGroupCount
};

/// Whether `word`, which follows `Bearer` or `Basic`, is English and not a token.
bool IsProseAfterScheme(std::string_view word) {
  if (word.ends_with('.')) word.remove_suffix(1);
  return std::ranges::all_of(word.substr(1), ascii::IsLower) &&
         ContainsAny(word, {"tion", "ment", "ential", "quire", "ality", "ing"});
}

/// Whether `segment` is a typed resource id such as `wh_1a2b3c4d`, which is not a credential.
bool IsTypedResourceId(std::string_view segment) {
  constexpr size_t kMaxPrefixSize = 4;
  const size_t prefix_size = ascii::SkipForward(segment, 0, ascii::IsLower);
  return prefix_size > 1 && prefix_size <= kMaxPrefixSize &&
         ascii::GetByte(segment, prefix_size) == '_';
}

/// Appends the opaque segments of `path`, a range of `text`, with at least `min_size` bytes.
void FindOpaqueSegments(std::string_view text, SecretSpan path, size_t min_size,
                        SecretSpans& spans) {
  for (size_t begin = path.begin; begin < path.end;) {
    const size_t end = std::min(text.find_first_of("/?&=#", begin), path.end);
    const std::string_view segment = text.substr(begin, end - begin);
    if (segment.size() >= min_size && IsOpaqueValue(segment) && !IsTypedResourceId(segment)) {
      spans.push_back({begin, end});
    }
    begin = end + 1;
  }
}

}  // namespace

bool IsTokenPatternAnchor(std::string_view text, size_t offset) {
  static_assert(std::size(kTokenLiterals) <= 64);
  struct LiteralIndex {
    std::array<uint8_t, std::size(kTokenLiterals)> anchor_offsets;
    /// By byte: one bit for each literal that allows it at, before or after its anchor.
    std::array<uint64_t, 256> at_anchor, before_anchor, after_anchor;
  };
  static constexpr LiteralIndex kIndex = [] {
    LiteralIndex result{};
    for (size_t index = 0; index < std::size(kTokenLiterals); ++index) {
      const std::string_view literal = kTokenLiterals[index];
      const size_t anchor = result.anchor_offsets[index] = literal.find_first_of(":-_./ABJ");
      const uint64_t bit = uint64_t{1} << index;
      result.at_anchor[literal.at(anchor)] |= bit;
      for (int byte = 0; byte < 256; ++byte) {
        if (anchor == 0 || literal[anchor - 1] == byte) result.before_anchor[byte] |= bit;
        if (anchor + 1 == literal.size() || literal[anchor + 1] == byte) {
          result.after_anchor[byte] |= bit;
        }
      }
    }
    return result;
  }();
  const auto get_byte = [&](size_t index) -> uint8_t { return ascii::GetByte(text, index); };
  uint64_t candidates = kIndex.at_anchor[get_byte(offset)] &
                        kIndex.before_anchor[get_byte(offset - 1)] &
                        kIndex.after_anchor[get_byte(offset + 1)];
  for (; candidates != 0; candidates &= candidates - 1) {
    const size_t index = std::countr_zero(candidates);
    const size_t anchor = kIndex.anchor_offsets[index];
    if (anchor <= offset && text.substr(offset - anchor).starts_with(kTokenLiterals[index])) {
      return true;
    }
  }
  return false;
}

void FindTokenPatterns(std::string_view text, SecretSpans& spans) {
  constexpr size_t kMinWebhookTokenSize = 16;
  static const RE2 kRegex(
      // A JSON escape such as `\n` is also a word boundary.
      R"((?:\b|\\[nrt])(sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{8,}|whsec_\w{16,}|gh[pousr]_\w{20,})"
      R"(|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,})"
      R"(|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?:hf|gsk|npm)_[A-Za-z0-9]{30,})"
      R"(|SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?))"
      // The headers of an encrypted key contain single hyphens.
      R"(|(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:-?[^-"])*))"
      R"(|\b(?:Bearer|Basic) +([\w.~+/=-]{8,}))"
      // A password may contain `@`, and also `/` unless it starts like a port.
      R"(|://[^\s/:"<>\[]*:([^\s/"<>]+|[^\s/"<>\d{$][^\s"<>@]*)@)"
      R"(|://([\w-]{20,})@)"
      R"(|(?:/services/T\w+/B\w+/|/(?:triggers|workflows)/[TE][A-Z0-9]+/(?:A\w+/)?\d+/)"
      R"(|/api/webhooks/\d+/|/hooks/(?:catch|standard)/\d+/|/bot\d+:)([\w-]+))"
      R"(|(?:[/_-](?:web)?hooks?|/webhookb2|://(?:web)?hook\.[\w.-]+)/([\w@.~/-]+))",
      RE2::Latin1);
  std::array<re2::StringPiece, kTokenGroupCount> groups;
  const re2::StringPiece input(text.data(), text.size());
  size_t offset = 0;
  while (kRegex.Match(input, offset, text.size(), RE2::UNANCHORED, groups.data(), groups.size())) {
    offset = groups[0].data() + groups[0].size() - text.data();
    for (size_t index = kVendorToken; index < groups.size(); ++index) {
      if (groups[index].empty()) continue;
      const size_t begin = groups[index].data() - text.data();
      const SecretSpan span = {begin, begin + groups[index].size()};
      if (index == kWebhookPath) {
        FindOpaqueSegments(text.substr(0, span.end), span, kMinWebhookTokenSize, spans);
      } else if (index != kAuthorizationToken || !IsProseAfterScheme(span.GetText(text))) {
        spans.push_back(span);
      }
    }
  }
}

void FindWebhookTokens(std::string_view url, SecretSpans& spans) {
  const size_t scheme_end = url.find("://");
  const size_t path_begin =
      url.find('/', scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
  if (path_begin == std::string_view::npos) return;
  // A vendor's pattern knows which segments are public, such as Slack's team and webhook ids.
  SecretSpans vendor_spans;
  FindTokenPatterns(url.substr(path_begin), vendor_spans);
  for (const auto [begin, end] : vendor_spans) {
    spans.push_back({path_begin + begin, path_begin + end});
  }
  const size_t begin = vendor_spans.empty() ? path_begin : url.find('?');
  FindOpaqueSegments(url, {begin, url.size()}, /*min_size=*/0, spans);
}

}  // namespace retrial
