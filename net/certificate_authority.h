#pragma once

#include <memory>
#include <string>

using SSL_CTX = struct ssl_ctx_st;

namespace retrial {

/// An ephemeral certificate authority. Its key is never stored; forked supervisors inherit it.
class CertificateAuthority {
 public:
  enum InitMode { kOnFirstUse };

  CertificateAuthority();
  /// Defers key generation until the first TLS connection. Forked processes would not share the
  /// key.
  explicit CertificateAuthority(InitMode);
  ~CertificateAuthority();

  /// PEM, for clients to trust.
  const std::string& GetCertificatePem() const;

  /// A server context that offers HTTP/1.1 only and presents a certificate for whichever name the
  /// client asks for, or for `fallback_host` (a name or an address) if it asks for none.
  SSL_CTX* GetServerContext(const std::string& fallback_host);

 private:
  class State;
  State& GetState() const;

  mutable std::unique_ptr<State> state_;
};

}  // namespace retrial
