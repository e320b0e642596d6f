#include "journal/redactor.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <memory>
#include <stdexcept>

#include "base/errors.h"
#include "base/text.h"
#include "journal/base64.h"
#include "journal/redaction/command_line.h"
#include "journal/redaction/dotenv.h"
#include "journal/redaction/escapes.h"
#include "journal/redaction/token_patterns.h"

namespace retrial {
namespace {

std::string ComputeKeyedDigest(std::span<const unsigned char> key, std::string_view secret) {
  using Context = std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)>;
  // EVP_MAC_fetch() takes ten times as long as the digest, so the context is reused.
  thread_local const Context kContext = [] {
    EVP_MAC* algorithm = EVP_MAC_fetch(nullptr, "SIPHASH", nullptr);
    if (algorithm == nullptr) throw std::runtime_error("OpenSSL has no SipHash");
    Context context(EVP_MAC_CTX_new(algorithm), EVP_MAC_CTX_free);
    EVP_MAC_free(algorithm);
    return context;
  }();
  std::array<unsigned char, 16> mac{};
  size_t size = 0;
  EVP_MAC_init(kContext.get(), key.data(), key.size(), nullptr);
  EVP_MAC_update(kContext.get(), reinterpret_cast<const unsigned char*>(secret.data()),
                 secret.size());
  EVP_MAC_final(kContext.get(), mac.data(), &size, mac.size());
  return std::format("{:02x}{:02x}{:02x}{:02x}", mac[0], mac[1], mac[2], mac[3]);
}

bool IsSingleMask(std::string_view text) {
  return text.starts_with(kMaskPrefix) && text.find(']') + 1 == text.size();
}

/// Returns the password of Basic credentials, or the user name, often an API key, if it is empty.
std::string DecodeBasicPassword(std::string_view token) {
  std::string login = DecodeBase64(token);
  login.resize(std::min(login.find('\0'), login.size()));
  if (login.ends_with(':')) login.pop_back();
  return login.substr(login.find(':') + 1);
}

}  // namespace

Redactor::Redactor() { CheckSyscall(getentropy(key_.data(), key_.size()), "getting random bytes"); }

Redactor::Redactor(std::string_view shared_secret) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  const std::string input = "retrial fingerprints\n" + std::string(shared_secret);
  SHA256(reinterpret_cast<const unsigned char*>(input.data()), input.size(), digest.data());
  std::copy_n(digest.begin(), key_.size(), key_.begin());
}

std::string Redactor::ComputeFingerprint(std::string_view secret) const {
  constexpr size_t kMaxCachedSize = 4096;
  if (secret.empty() || secret.size() > kMaxCachedSize) return ComputeKeyedDigest(key_, secret);
  CachedFingerprint& slot =
      fingerprint_cache_[std::hash<std::string_view>()(secret) % fingerprint_cache_.size()];
  if (slot.secret != secret) slot = {std::string(secret), ComputeKeyedDigest(key_, secret)};
  return slot.fingerprint;
}

std::string Redactor::Mask(std::string_view secret) const {
  return Concat(kMaskPrefix, ComputeFingerprint(secret), "]");
}

void Redactor::RegisterSecret(std::string_view secret) {
  finder_.registry().Register(secret, /*is_evictable=*/false);
}

void Redactor::RegisterSpans(std::string_view text, const SecretSpans& spans, bool is_evictable) {
  for (const SecretSpan span : spans) {
    const std::string_view secret = span.GetText(text);
    if (IsSingleMask(secret) || finder_.registry().secrets().contains(secret)) continue;
    finder_.registry().Register(secret, is_evictable);
    // A password in a URL or in JSON is escaped, and the job uses the decoded value.
    for (const EscapeScheme scheme : {EscapeScheme::kPercent, EscapeScheme::kBackslash}) {
      finder_.registry().Register(DecodedText(scheme, secret).text(), is_evictable);
    }
  }
}

void Redactor::RegisterValueAndParts(std::string_view value) {
  RegisterSecret(Trim(value));
  if (value.contains("://") || value.starts_with('/') || value.starts_with('{')) return;
  // The lines of a key, the items of a list, and the password of `user:password`.
  for (const char separator : {'\n', ',', ':'}) {
    for (const std::string_view part : Split(value, separator)) {
      if (IsOpaqueValue(Trim(part))) RegisterSecret(Trim(part));
    }
  }
}

void Redactor::RegisterVariable(std::string_view name, std::string_view value) {
  SecretSpans spans = finder_.Find(value);
  if (IsWebhookVariableName(name) && (value.contains("://") || value.starts_with("{url}"))) {
    FindWebhookTokens(value, spans);
  }
  RegisterSpans(value, spans, /*is_evictable=*/false);
  if (IsSecretVariable(name, value)) RegisterValueAndParts(value);
}

void Redactor::RegisterEnvironment(const Environment& environment) {
  for (const auto& [name, value] : environment) RegisterVariable(name, value);
}

void Redactor::RegisterCommand(std::span<const std::string> command) {
  for (size_t index = 0; index < command.size(); ++index) {
    RegisterSpans(command[index], finder_.Find(command[index]), /*is_evictable=*/false);
    for (const ArgumentSecret& secret : FindArgumentSecrets(command, index)) {
      RegisterValueAndParts(secret.value);
    }
  }
}

void Redactor::RegisterJobSecrets(std::span<const std::string> command,
                                  const Environment& environment) {
  Environment variables = GetInheritedEnvironment();
  RegisterEnvironment(variables);
  RegisterEnvironment(environment);
  RegisterCommand(command);
  for (const auto& [name, value] : environment) variables[name] = value;
  std::error_code ignored_error;
  const Path directory = std::filesystem::current_path(ignored_error);
  for (const Path& file : FindDotenvFiles(directory, command, variables)) {
    // The job runs as the same user, so it cannot load an unreadable file either.
    for (const DotenvEntry& entry : ParseDotenv(TryReadFile(file).value_or(""), variables)) {
      for (const std::string& value : entry.values) RegisterVariable(entry.name, value);
    }
  }
}

void Redactor::RegisterSecretsInText(std::string_view text) {
  SecretSpans spans = finder_.Find(text);
  std::erase_if(spans, [&](SecretSpan span) { return !IsOpaqueValue(span.GetText(text)); });
  RegisterSpans(text, spans, /*is_evictable=*/false);
}

void Redactor::RegisterRequestPath(std::string_view host, std::string_view path) {
  SecretSpans spans = finder_.Find(path);
  if (host.contains("hook") || host == "hc-ping.com") FindWebhookTokens(path, spans);
  RegisterSpans(path, spans, /*is_evictable=*/true);
}

void Redactor::RegisterCredential(std::string_view value) {
  SecretRegistry& registry = finder_.registry();
  const size_t space = value.find(' ');
  const bool has_scheme = space != std::string_view::npos && !value.substr(0, space).contains('=');
  const std::string_view token = has_scheme ? Trim(value.substr(space)) : value;
  if (registry.secrets().contains(token)) return;
  registry.Register(token, /*is_evictable=*/true);
  for (const std::string_view cookie : Split(token, ';')) {
    if (!cookie.contains('=')) continue;
    registry.Register(cookie.substr(cookie.find('=') + 1), /*is_evictable=*/true);
  }
  if (value.starts_with("Basic ")) {
    registry.Register(DecodeBasicPassword(token), /*is_evictable=*/true);
  }
}

std::vector<std::string> Redactor::GetRegisteredSecrets() const {
  const auto& secrets = finder_.registry().secrets();
  return {secrets.begin(), secrets.end()};
}

std::string Redactor::ReplaceSpans(std::string_view text, SecretSpans spans, size_t begin,
                                   size_t end) const {
  std::ranges::sort(spans, {}, &SecretSpan::begin);
  std::string result;
  size_t cursor = begin;
  for (size_t index = 0; index < spans.size() && spans[index].begin < end;) {
    SecretSpan merged = spans[index];
    for (++index; index < spans.size() && spans[index].begin < merged.end; ++index) {
      merged.end = std::max(merged.end, spans[index].end);
    }
    if (merged.end <= begin) continue;
    const std::string_view secret = merged.GetText(text);
    if (merged.begin > cursor) result.append(text.substr(cursor, merged.begin - cursor));
    result.append(IsSingleMask(secret) ? std::string(secret) : Mask(secret));
    cursor = merged.end;
  }
  if (cursor < end) result.append(text.substr(cursor, end - cursor));
  return result;
}

std::string Redactor::RedactRange(std::string_view text, size_t begin, size_t end) const {
  return ReplaceSpans(text, finder_.Find(text, /*is_truncated=*/end < text.size()), begin, end);
}

std::string Redactor::Redact(std::string_view text) const {
  return RedactRange(text, 0, text.size());
}

std::vector<std::string> Redactor::Redact(std::span<const std::string> command) const {
  std::vector<std::string> arguments;
  for (size_t index = 0; index < command.size(); ++index) {
    const std::string& argument = command[index];
    SecretSpans spans = finder_.Find(argument);
    for (const ArgumentSecret& secret : FindArgumentSecrets(command, index)) {
      spans.push_back(secret.span);
    }
    arguments.push_back(ReplaceSpans(argument, std::move(spans), 0, argument.size()));
  }
  return arguments;
}

std::string Redactor::GetExcerpt(std::string_view text, size_t max_bytes) const {
  // Enough to recognise the start of a secret under several layers of escaping.
  constexpr size_t kContextSize = 512;
  if (text.empty()) return {};
  if (text.size() <= max_bytes) return Redact(text);
  if (text.size() <= max_bytes + kContextSize) return TruncateUtf8(Redact(text), max_bytes);
  size_t end = max_bytes;
  while (end > 0 && max_bytes - end < 3 && (text[end] & 0xC0) == 0x80) --end;
  std::string excerpt = RedactRange(text.substr(0, max_bytes + kContextSize), 0, end);
  return excerpt.size() > max_bytes ? TruncateUtf8(excerpt, max_bytes) : excerpt + "…";
}

void Redactor::ReplaceWithExcerpt(std::string& text, size_t max_bytes) const {
  if (text.empty() || (text.size() <= max_bytes && finder_.Find(text).empty())) return;
  text = GetExcerpt(text, max_bytes);
}

}  // namespace retrial
