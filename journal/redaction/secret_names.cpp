#include "journal/redaction/secret_names.h"

#include <array>
#include <cstdint>

#include "base/text.h"
#include "journal/redaction/ascii.h"

namespace retrial {
namespace {

/// A trie of reversed name suffixes, so that most names are rejected in one or two steps. Case and
/// non-letters are ignored.
class SuffixTrie {
 public:
  enum Flag : uint16_t {
    kAuthentication = 1,
    kPublic = 2,
    kAuthenticationIfComplete = 4,
    kPublicIfComplete = 8,
    kSecret = 16,
    kLabel = 32,
    kTokenCollection = 64,
    // These three match only at the start of a word.
    kSecretWord = 128,
    kQualifierWord = 256,
    kMetadataWord = 512,
  };

  struct Match {
    uint16_t suffix_flags = 0;    ///< Of every entry that the name ends in.
    uint16_t complete_flags = 0;  ///< Of the entry that equals the name.
    size_t qualifier_offset = 0;  ///< Where a trailing kQualifierWord starts, or 0.
  };

  constexpr void Add(Flag flag, std::initializer_list<std::string_view> suffixes) {
    for (const std::string_view suffix : suffixes) {
      size_t node = 0;
      for (size_t offset = suffix.size(); offset-- > 0;) {
        uint16_t& child = nodes_.at(node).children[suffix[offset] - 'a'];
        if (child == 0) child = ++last_node_;
        node = child;
      }
      nodes_.at(node).flags |= flag;
    }
  }

  Match Find(std::string_view name) const {
    Match match;
    size_t node = 0;
    for (size_t offset = name.size(); offset-- > 0;) {
      const size_t letter = static_cast<uint8_t>((name[offset] | ' ') - 'a');
      if (letter >= kLetterCount) continue;
      node = nodes_[node].children[letter];
      if (node == 0) return match;
      uint16_t flags = nodes_[node].flags;
      if (flags >= kSecretWord && !IsWordStart(name, offset)) flags &= kSecretWord - 1;
      if ((flags & kQualifierWord) != 0) match.qualifier_offset = offset;
      match.suffix_flags |= flags;
    }
    match.complete_flags = nodes_[node].flags;
    return match;
  }

 private:
  static constexpr size_t kLetterCount = 26;

  struct Node {
    std::array<uint16_t, kLetterCount> children{};
    uint16_t flags = 0;
  };

  static bool IsWordStart(std::string_view name, size_t offset) {
    const char previous = ascii::GetByte(name, offset - 1);
    return !ascii::IsLetter(previous) || (ascii::IsLower(previous) && ascii::IsUpper(name[offset]));
  }

  std::array<Node, 720> nodes_{};
  uint16_t last_node_ = 0;
};

constexpr SuffixTrie kSuffixes = [] {
  SuffixTrie trie;
  trie.Add(SuffixTrie::kAuthentication,
           {"key", "apikeys", "token", "secret", "secrets", "password", "passwd", "pwd", "pass",
            "passphrase", "credential", "credentials", "authorization", "auth", "cookie",
            "signature", "dsn", "assertion", "keyid"});
  trie.Add(SuffixTrie::kAuthenticationIfComplete, {"sig", "sessionid"});
  trie.Add(SuffixTrie::kPublicIfComplete, {"key", "pwd", "oldpwd"});
  trie.Add(SuffixTrie::kPublic,
           {"idempotencykey", "dedupkey", "dedupekey", "partitionkey", "sortkey", "primarykey",
            "foreignkey", "cachekey", "objectkey", "issuekey", "projectkey", "publickey",
            "pagetoken", "nexttoken", "continuationtoken", "bypass", "authtest"});
  trie.Add(SuffixTrie::kSecret,
           {"passwords", "passcode", "cookies", "secretkeys", "accesskeys", "privatekeys",
            "accesstokens", "refreshtokens", "authtokens", "apitokens", "jsessionid", "phpsessid",
            "secretstring", "cardnumber", "securitycode", "codeverifier"});
  trie.Add(SuffixTrie::kSecretWord,
           {"pat", "pw", "cvc", "cvv", "jwt", "otp", "totp", "creds", "xsessionid"});
  trie.Add(SuffixTrie::kQualifierWord,
           {"prod",    "production", "staging",  "dev",          "development", "test",  "live",
            "sandbox", "base",       "confirm",  "confirmation", "repeat",      "again", "old",
            "new",     "current",    "previous", "primary",      "secondary",   "value", "hash",
            "raw",     "plain",      "hex",      "pem"});
  trie.Add(SuffixTrie::kLabel, {"name", "key"});
  trie.Add(SuffixTrie::kTokenCollection, {"tokens"});
  return trie;
}();

constexpr SuffixTrie kMetadataSuffixes = [] {
  SuffixTrie trie;
  trie.Add(SuffixTrie::kMetadataWord,
           {"type",      "kind",    "name",    "username", "user",     "email",      "scope",
            "scopes",    "role",    "roles",   "url",      "uri",      "endpoint",   "host",
            "port",      "domain",  "region",  "provider", "method",   "mode",       "scheme",
            "algorithm", "format",  "version", "model",    "status",   "title",      "description",
            "required",  "enabled", "file",    "path",     "dir",      "directory",  "arn",
            "ref",       "header",  "prefix",  "length",   "size",     "count",      "limit",
            "policy",    "ttl",     "timeout", "expiry",   "expires",  "expiration", "at",
            "in",        "seconds", "days",    "issuer",   "audience", "env",        "var",
            "stdin",     "command", "backend", "store",    "manager",  "source",     "template",
            "message",   "error",   "reason",  "currency", "object"});
  return trie;
}();

constexpr int kMaxQualifierCount = 2;

bool MatchesAuthentication(const SuffixTrie::Match& match) {
  if ((match.complete_flags & SuffixTrie::kAuthenticationIfComplete) != 0) return true;
  return (match.suffix_flags & SuffixTrie::kAuthentication) != 0 &&
         (match.suffix_flags & SuffixTrie::kPublic) == 0 &&
         (match.complete_flags & SuffixTrie::kPublicIfComplete) == 0;
}

}  // namespace

bool IsAuthenticationName(std::string_view name) {
  return MatchesAuthentication(kSuffixes.Find(name));
}

bool IsSecretName(std::string_view name) {
  for (int count = 0; count <= kMaxQualifierCount && !name.empty(); ++count) {
    const SuffixTrie::Match match = kSuffixes.Find(name);
    if ((match.suffix_flags & SuffixTrie::kPublic) != 0) return false;
    if ((match.suffix_flags & (SuffixTrie::kSecret | SuffixTrie::kSecretWord)) != 0) return true;
    if (MatchesAuthentication(match)) return true;
    name = name.substr(0, match.qualifier_offset);
  }
  return false;
}

bool IsSecretVariable(std::string_view name, std::string_view value) {
  if (IsSecretName(name)) return true;
  const std::string words = "_" + ReplaceAll(ToLower(name), "-", "_");
  if (IsMetadataName(name) || words.ends_with("_id")) return false;
  if (ContainsAny(words, {"_apikey_", "_api_key_", "_private_key_", "_access_key_"})) return true;
  const bool is_setting =
      value.starts_with('/') || std::ranges::none_of(value, ascii::IsLetter) ||
      (std::ranges::none_of(value, ascii::IsUpper) && std::ranges::none_of(value, ascii::IsDigit));
  return !is_setting &&
         ContainsAny(words, {"_password_", "_passwd_", "_pass_", "_secret_", "_token_"});
}

bool IsTokenCollectionName(std::string_view name) { return EqualsIgnoringCase(name, "tokens"); }

bool IsLabelName(std::string_view name) {
  return (kSuffixes.Find(name).suffix_flags & SuffixTrie::kLabel) != 0;
}

bool IsMetadataName(std::string_view name) {
  return kMetadataSuffixes.Find(name).suffix_flags != 0;
}

bool MayEndInSecretName(std::string_view text) {
  constexpr size_t kMaxScannedBytes = 96;  // Keeps a long run of separators linear.
  constexpr uint16_t kCandidateFlags =
      SuffixTrie::kAuthentication | SuffixTrie::kAuthenticationIfComplete | SuffixTrie::kSecret |
      SuffixTrie::kSecretWord | SuffixTrie::kLabel | SuffixTrie::kTokenCollection;
  if (text.size() > kMaxScannedBytes) text.remove_prefix(text.size() - kMaxScannedBytes);
  if (text.ends_with(']') && text.contains('[') &&
      MayEndInSecretName(text.substr(0, text.rfind('[')))) {
    return true;  // `credentials[access]`
  }
  for (int count = 0; count <= kMaxQualifierCount && !text.empty(); ++count) {
    const SuffixTrie::Match match = kSuffixes.Find(text);
    if ((match.suffix_flags & kCandidateFlags) != 0) return true;
    text = text.substr(0, match.qualifier_offset);
  }
  return false;
}

bool IsOpaqueValue(std::string_view value) {
  constexpr size_t kMinSize = 8;
  constexpr size_t kMinUnseparatedSize = 20;
  constexpr size_t kMinTransitionCount = 3;
  if (value.size() < kMinSize) return false;
  // `order-created-v2` has one transition between character classes, and a random token many.
  size_t transition_count = 0;
  for (size_t offset = 1; offset < value.size(); ++offset) {
    const char previous = value[offset - 1];
    const char current = value[offset];
    if (!ascii::IsAlphanumeric(previous) || !ascii::IsAlphanumeric(current)) continue;
    transition_count += ascii::IsDigit(previous) != ascii::IsDigit(current) ||
                        (ascii::IsLower(previous) && ascii::IsUpper(current));
  }
  if (transition_count >= kMinTransitionCount) return true;
  if (!std::ranges::all_of(value, ascii::IsAlphanumeric)) {
    return std::ranges::count_if(value, ascii::IsDigit) >= std::ssize(value) / 3;
  }
  return value.size() >= kMinUnseparatedSize || std::ranges::count_if(value, ascii::IsDigit) > 2;
}

}  // namespace retrial
