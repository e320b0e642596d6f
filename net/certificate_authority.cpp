#include "net/certificate_authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <map>
#include <stdexcept>

namespace retrial {
namespace {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};
template <typename Object, auto Free>
using Owned = std::unique_ptr<Object, FreeWith<Free>>;

using SigningKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

// The agent's clock may be far ahead of ours, or a little behind.
constexpr int kValidDaysBefore = 30;
constexpr int kValidDaysAfter = 100 * 365;
constexpr size_t kMaxCachedCertificates = 4096;

template <typename Result>
Result CheckOpenSsl(Result result) {
  if (result) return result;
  std::array<char, 256> cause{};
  ERR_error_string_n(ERR_get_error(), cause.data(), cause.size());
  throw std::runtime_error(std::string("cannot create a certificate: ") + cause.data());
}

SigningKey GenerateSigningKey() { return SigningKey(CheckOpenSsl(EVP_EC_gen("P-256"))); }

Certificate CreateCertificate(const std::string& common_name, EVP_PKEY* key) {
  Certificate certificate(CheckOpenSsl(X509_new()));
  X509_set_version(certificate.get(), X509_VERSION_3);
  const Owned<BIGNUM, BN_free> serial(CheckOpenSsl(BN_new()));
  CheckOpenSsl(BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
  CheckOpenSsl(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate.get())));
  X509_time_adj_ex(X509_getm_notBefore(certificate.get()), -kValidDaysBefore, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate.get()), kValidDaysAfter, 0, nullptr);
  const auto* name = reinterpret_cast<const unsigned char*>(common_name.c_str());
  CheckOpenSsl(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate.get()), NID_commonName,
                                          MBSTRING_ASC, name, -1, -1, 0));
  CheckOpenSsl(X509_set_pubkey(certificate.get(), key));
  return certificate;
}

void AddExtension(X509* certificate, X509* issuer, int id, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
      CheckOpenSsl(X509V3_EXT_conf_nid(nullptr, &context, id, value)));
  CheckOpenSsl(X509_add_ext(certificate, extension.get(), -1));
}

/// Built as a value, because OpenSSL's text form would read a comma in `host` as a second name.
void AddHost(X509* certificate, const std::string& host) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(CheckOpenSsl(GENERAL_NAMES_new()));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const std::string bare = bracketed ? host.substr(1, host.size() - 2) : host;
  const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(bare.c_str()));
  GENERAL_NAME* name = CheckOpenSsl(
      a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, bare.c_str(), 0));
  sk_GENERAL_NAME_push(names.get(), name);
  CheckOpenSsl(X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, 0));
}

/// Strict verifiers insist on both key identifiers.
void SignCertificate(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  CheckOpenSsl(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)));
  AddExtension(certificate, issuer, NID_subject_key_identifier, "hash");
  AddExtension(certificate, issuer, NID_authority_key_identifier, "keyid:always");
  CheckOpenSsl(X509_sign(certificate, issuer_key, EVP_sha256()));
}

std::string EncodePem(X509* certificate) {
  const Owned<BIO, BIO_free> memory(CheckOpenSsl(BIO_new(BIO_s_mem())));
  CheckOpenSsl(PEM_write_bio_X509(memory.get(), certificate));
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &text);
  return {text, size};
}

int SelectAlpnProtocol(SSL*, const unsigned char** chosen, unsigned char* chosen_size,
                       const unsigned char* offered, unsigned offered_size, void*) {
  static constexpr unsigned char kProtocols[] = "\x08http/1.1";
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, kProtocols,
                            sizeof kProtocols - 1, offered, offered_size);
  // Without a common protocol the handshake continues, so that the injector can report it.
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

class CertificateAuthority::State {
 public:
  State() : root_(CreateCertificate("Retrial throwaway authority", root_key_.get())) {
    AddExtension(root_.get(), root_.get(), NID_basic_constraints, "critical,CA:TRUE");
    AddExtension(root_.get(), root_.get(), NID_key_usage, "critical,keyCertSign,cRLSign");
    SignCertificate(root_.get(), root_.get(), root_key_.get());
    pem_ = EncodePem(root_.get());
  }

  const std::string& pem() const { return pem_; }

  SSL_CTX* GetServerContext(const std::string& fallback_host) {
    auto& context = contexts_[fallback_host];
    if (context) return context.get();
    context.reset(CheckOpenSsl(SSL_CTX_new(TLS_server_method())));
    // Tickets would sit unread in an idle client's socket, and look like bytes in flight.
    SSL_CTX_set_num_tickets(context.get(), 0);
    SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_alpn_select_cb(context.get(), SelectAlpnProtocol, nullptr);
    SSL_CTX_set_cert_cb(context.get(), SelectCertificateBySni, this);
    CheckOpenSsl(SSL_CTX_use_certificate(context.get(), GetCertificate(fallback_host)));
    CheckOpenSsl(SSL_CTX_use_PrivateKey(context.get(), server_key_.get()));
    return context.get();
  }

 private:
  static int SelectCertificateBySni(SSL* connection, void* state) {
    const char* name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
    if (name == nullptr) return 1;
    try {
      return SSL_use_certificate(connection, static_cast<State*>(state)->GetCertificate(name));
    } catch (const std::exception&) {
      return 0;  // Fails this handshake: an exception must not unwind through OpenSSL.
    }
  }

  X509* GetCertificate(const std::string& host) {
    if (const auto known = issued_.find(host); known != issued_.end()) return known->second.get();
    if (issued_.size() == kMaxCachedCertificates) issued_.clear();
    // Clients verify the subject alternative name; a common name is limited to 64 characters.
    Certificate leaf = CreateCertificate("Retrial mock", server_key_.get());
    AddExtension(leaf.get(), root_.get(), NID_basic_constraints, "critical,CA:FALSE");
    AddExtension(leaf.get(), root_.get(), NID_key_usage, "critical,digitalSignature");
    AddExtension(leaf.get(), root_.get(), NID_ext_key_usage, "serverAuth");
    AddHost(leaf.get(), host.empty() ? "localhost" : host);
    SignCertificate(leaf.get(), root_.get(), root_key_.get());
    return issued_.emplace(host, std::move(leaf)).first->second.get();
  }

  SigningKey root_key_ = GenerateSigningKey();
  SigningKey server_key_ = GenerateSigningKey();
  Certificate root_;
  std::string pem_;
  std::map<std::string, Certificate> issued_;
  std::map<std::string, Owned<SSL_CTX, SSL_CTX_free>> contexts_;
};

CertificateAuthority::CertificateAuthority() : state_(std::make_unique<State>()) {}
CertificateAuthority::CertificateAuthority(InitMode) {}
CertificateAuthority::~CertificateAuthority() = default;

CertificateAuthority::State& CertificateAuthority::GetState() const {
  if (!state_) state_ = std::make_unique<State>();
  return *state_;
}

const std::string& CertificateAuthority::GetCertificatePem() const { return GetState().pem(); }

SSL_CTX* CertificateAuthority::GetServerContext(const std::string& fallback_host) {
  return GetState().GetServerContext(fallback_host);
}

}  // namespace retrial
