#pragma once

#include "injector/protocols/protocol.h"
#include "net/certificate_authority.h"

namespace retrial::http1 {

class Http1Stream;

/// HTTP/1.0 and 1.1: plain, over TLS, or through CONNECT, on any port.
class Http1Protocol final : public Protocol {
 public:
  /// The references must outlive it. Only a proxy needs `preserves_header_case`.
  Http1Protocol(const EventLoop& loop, CertificateAuthority& authority, bool preserves_header_case)
      : loop_(loop), authority_(authority), preserves_header_case_(preserves_header_case) {}

  Awaitable<> ServeConnection(Connection& connection, ConnectionInfo info,
                              StreamHandler& handler) override;

 private:
  /// Waits for the first byte, and performs a TLS handshake if it starts one.
  Awaitable<IoResult<>> AcceptTlsIfOffered(Connection& connection, std::string host,
                                           StreamHandler& handler);
  Awaitable<IoResult<>> OpenTunnel(Connection& connection, Http1Stream& stream,
                                   StreamHandler& handler);

  const EventLoop& loop_;
  CertificateAuthority& authority_;
  bool preserves_header_case_;
};

}  // namespace retrial::http1
