#include "net/certificate_authority.h"

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <ctime>

#include "tests/support/case_name.h"

namespace retrial {
namespace {

struct StrictClient {
  std::string expected_host;  ///< A hostname or an IP address.
  bool sends_sni = true;
  int years_ahead = 0;
};

/// Performs a TLS handshake in memory. Returns the ALPN protocol or the client's verification
/// error.
std::string PerformHandshake(SSL_CTX* server_context, const CertificateAuthority& trusted_authority,
                             const StrictClient& options) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()),
                                                                  SSL_CTX_free);
  BIO* pem = BIO_new_mem_buf(trusted_authority.GetCertificatePem().c_str(), -1);
  X509* root = PEM_read_bio_X509(pem, nullptr, nullptr, nullptr);
  X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), root);
  X509_free(root);
  BIO_free(pem);

  const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(context.get()), SSL_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> server(SSL_new(server_context), SSL_free);
  X509_VERIFY_PARAM* verify_params = SSL_get0_param(client.get());
  X509_VERIFY_PARAM_set_flags(verify_params, X509_V_FLAG_X509_STRICT);
  X509_VERIFY_PARAM_set_time(verify_params,
                             time(nullptr) + time_t{options.years_ahead} * 365 * 86400);
  SSL_set_verify(client.get(), SSL_VERIFY_PEER, nullptr);
  SSL_set1_host(client.get(), options.expected_host.c_str());
  if (options.sends_sni) SSL_set_tlsext_host_name(client.get(), options.expected_host.c_str());
  constexpr unsigned char kOfferedProtocols[] = "\x02h2\x08http/1.1";
  SSL_set_alpn_protos(client.get(), kOfferedProtocols, sizeof kOfferedProtocols - 1);

  BIO* client_bio = nullptr;
  BIO* server_bio = nullptr;
  BIO_new_bio_pair(&client_bio, 0, &server_bio, 0);
  SSL_set_bio(client.get(), client_bio, client_bio);
  SSL_set_bio(server.get(), server_bio, server_bio);
  SSL_connect(client.get());
  SSL_accept(server.get());
  if (SSL_connect(client.get()) != 1) {
    return X509_verify_cert_error_string(SSL_get_verify_result(client.get()));
  }
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(client.get(), &protocol, &size);
  return {protocol, protocol + size};
}

struct StrictHandshakeCase {
  std::string name;
  std::string fallback_host;
  StrictClient client;
  std::string expected_result = "http/1.1";
};

class StrictHandshakeTest : public testing::TestWithParam<StrictHandshakeCase> {};

TEST_P(StrictHandshakeTest, VerifiesServerCertificate) {
  const auto& [name, fallback_host, client, expected_result] = GetParam();
  CertificateAuthority authority;
  EXPECT_EQ(PerformHandshake(authority.GetServerContext(fallback_host), authority, client),
            expected_result);
}

INSTANTIATE_TEST_SUITE_P(
    CertificateAuthority, StrictHandshakeTest,
    testing::Values(
        StrictHandshakeCase{"ServerName", "127.0.0.1", {.expected_host = "api.example.test"}},
        StrictHandshakeCase{"LongServerName",
                            "127.0.0.1",
                            {.expected_host = std::string(63, 'a') + ".example.test"}},
        StrictHandshakeCase{
            "FutureDate", "127.0.0.1", {.expected_host = "api.example.test", .years_ahead = 50}},
        StrictHandshakeCase{
            "Ipv4Fallback", "127.0.0.1", {.expected_host = "127.0.0.1", .sends_sni = false}},
        StrictHandshakeCase{"Ipv6Fallback", "[::1]", {.expected_host = "::1", .sends_sni = false}},
        StrictHandshakeCase{
            "HostnameFallback", "a.test", {.expected_host = "a.test", .sends_sni = false}},
        StrictHandshakeCase{"CommaInFallback",
                            "a.test,DNS:b.test",
                            {.expected_host = "b.test", .sends_sni = false},
                            "hostname mismatch"}),
    test::kGetCaseName);

TEST(CertificateAuthority, IsRejectedByClientOfAnotherAuthority) {
  CertificateAuthority authority;
  EXPECT_EQ(PerformHandshake(authority.GetServerContext("a.test"), CertificateAuthority(),
                             {.expected_host = "a.test"}),
            "unable to get local issuer certificate");
}

}  // namespace
}  // namespace retrial
