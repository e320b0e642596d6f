#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/environment.h"
#include "journal/redaction/secret_finder.h"
#include "journal/redaction/secret_names.h"

namespace retrial {

/// Replaces secrets with keyed fingerprints, which show only whether two are equal. The key is
/// never saved, so a fingerprint cannot be tested against guesses. See docs/secrets.md.
class Redactor {
 public:
  /// Uses a random key.
  Redactor();
  /// Redactors with the same `shared_secret` compute the same fingerprints.
  explicit Redactor(std::string_view shared_secret);

  /// Returns eight hexadecimal digits.
  std::string ComputeFingerprint(std::string_view secret) const;
  /// Returns the replacement for `secret`: `[secret:5c1e09aa]`.
  std::string Mask(std::string_view secret) const;

  /// Masks `secret` from now on, wherever it appears and in every supported encoding, unless it is
  /// shorter than SecretRegistry::kMinSecretSize.
  void RegisterSecret(std::string_view secret);
  /// Registers the values of secret-named variables, and the secrets inside any other value.
  void RegisterEnvironment(const Environment& environment);
  /// Registers whatever Redact() masks in `command`.
  void RegisterCommand(std::span<const std::string> command);
  /// Registers the secrets available to `command` in the current directory: those of its arguments,
  /// of this process's environment, of `environment`, and of dotenv files.
  void RegisterJobSecrets(std::span<const std::string> command, const Environment& environment);
  /// Registers the opaque values that Redact() masks in `text`.
  void RegisterSecretsInText(std::string_view text);
  /// Registers the secrets in a request's path, which a route label shows without their context.
  void RegisterRequestPath(std::string_view host, std::string_view path);
  /// Registers the value of a credential header such as Authorization or Cookie, and its parts.
  void RegisterCredential(std::string_view value);
  std::vector<std::string> GetRegisteredSecrets() const;

  /// Masks registered secrets, token patterns and the values of secret-named fields.
  std::string Redact(std::string_view text) const;
  std::vector<std::string> Redact(std::span<const std::string> command) const;
  /// Returns the redacted bytes of `text` from `begin` to `end`. The remainder is context, so that
  /// a secret that crosses either boundary is masked too.
  std::string RedactRange(std::string_view text, size_t begin, size_t end) const;

  /// Returns at most `max_bytes` of the redacted `text`, followed by `…` if it was truncated.
  std::string GetExcerpt(std::string_view text, size_t max_bytes) const;
  /// Applies GetExcerpt() in place, without a copy if `text` needs no change.
  void ReplaceWithExcerpt(std::string& text, size_t max_bytes) const;

 private:
  struct CachedFingerprint {
    std::string secret;
    std::string fingerprint;
  };

  void RegisterVariable(std::string_view name, std::string_view value);
  void RegisterValueAndParts(std::string_view value);
  void RegisterSpans(std::string_view text, const SecretSpans& spans, bool is_evictable);
  std::string ReplaceSpans(std::string_view text, SecretSpans spans, size_t begin,
                           size_t end) const;

  std::array<unsigned char, 16> key_;
  SecretFinder finder_;
  /// A client sends the same credential with every request.
  mutable std::vector<CachedFingerprint> fingerprint_cache_ = std::vector<CachedFingerprint>(512);
};

}  // namespace retrial
