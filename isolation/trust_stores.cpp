#include "isolation/trust_stores.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#include <array>
#include <format>
#include <memory>
#include <vector>

#include "base/text.h"

namespace retrial {
namespace {

constexpr std::array kSystemBundles = {"/etc/ssl/certs/ca-certificates.crt",
                                       "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                       "/etc/ssl/cert.pem"};

constexpr std::array kBundleVariables = {"SSL_CERT_FILE",
                                         "REQUESTS_CA_BUNDLE",
                                         "CURL_CA_BUNDLE",
                                         "NODE_EXTRA_CA_CERTS",
                                         "AWS_CA_BUNDLE",
                                         "GIT_SSL_CAINFO",
                                         "DENO_CERT",
                                         "HTTPLIB2_CA_CERTS",
                                         "NIX_SSL_CERT_FILE",
                                         "PERL_LWP_SSL_CA_FILE",
                                         "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};

/// Returns the DER encoding of each certificate in `pem`.
std::vector<std::string> DecodeBundle(const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  std::vector<std::string> certificates;
  unsigned char* bytes = nullptr;
  long size = 0;
  while (PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509, input.get(), nullptr,
                            nullptr) == 1) {
    certificates.emplace_back(reinterpret_cast<char*>(bytes), size);
    OPENSSL_free(bytes);
  }
  ERR_clear_error();  // The end of the bundle is reported as an error.
  return certificates;
}

void AppendBigEndian(std::string& bytes, uint64_t value, int width) {
  for (int index = width - 1; index >= 0; --index) bytes += static_cast<char>(value >> (8 * index));
}

void AppendLengthPrefixed(std::string& bytes, std::string_view field, int width) {
  AppendBigEndian(bytes, field.size(), width);
  bytes += field;
}

/// Uses the JKS format, because Java trusts a PKCS #12 entry only if it has an attribute that
/// OpenSSL 3.0 cannot write.
std::string SerializeJavaKeyStore(const std::vector<std::string>& certificates) {
  constexpr uint32_t kMagic = 0xFEEDFEED;
  constexpr uint32_t kVersion = 2;
  constexpr uint32_t kTrustedCertificate = 2;
  std::string store;
  AppendBigEndian(store, kMagic, 4);
  AppendBigEndian(store, kVersion, 4);
  AppendBigEndian(store, certificates.size(), 4);
  for (size_t index = 0; index < certificates.size(); ++index) {
    AppendBigEndian(store, kTrustedCertificate, 4);
    AppendLengthPrefixed(store, std::format("retrial-{}", index), 2);
    AppendBigEndian(store, /*creation time*/ 0, 8);
    AppendLengthPrefixed(store, "X.509", 2);
    AppendLengthPrefixed(store, certificates[index], 4);
  }

  // The checksum covers Java's default password in UTF-16, the format's fixed salt and the store.
  std::string checksum_input;
  for (const char character : std::string_view("changeit")) {
    AppendBigEndian(checksum_input, character, 2);
  }
  checksum_input += "Mighty Aphrodite" + store;
  std::array<unsigned char, SHA_DIGEST_LENGTH> checksum{};
  SHA1(reinterpret_cast<const unsigned char*>(checksum_input.data()), checksum_input.size(),
       checksum.data());
  return store.append(checksum.begin(), checksum.end());
}

/// Returns the root certificates that the agent trusts outside Retrial.
std::string ReadDefaultRootCertificates() {
  Environment inherited = GetInheritedEnvironment();
  std::string roots = TryReadFile(FindSystemCaBundle().value_or("")).value_or("");
  for (const char* name : kBundleVariables) {
    const std::string extra = TryReadFile(inherited[name]).value_or("");
    if (!roots.contains(extra)) roots += "\n" + extra;
  }
  return roots;
}

}  // namespace

void AddJavaOption(Environment& environment, const std::string& option) {
  const bool needs_quotes = option.find_first_of(" \t'") != std::string::npos;
  PrependToVariable(environment, "JAVA_TOOL_OPTIONS", needs_quotes ? '"' + option + '"' : option,
                    ' ');
}

std::optional<Path> FindSystemCaBundle() {
  for (const char* path : kSystemBundles) {
    if (access(path, R_OK) == 0) return path;
  }
  return std::nullopt;
}

TrustStores::TrustStores(const Path& directory, const std::string& authority_pem,
                         bool should_include_system_roots)
    : authority_pem_(authority_pem),
      includes_system_roots_(should_include_system_roots),
      bundle_path_(directory / "trusted.pem"),
      java_store_path_(directory / "trusted.jks") {
  const std::string pem =
      should_include_system_roots ? authority_pem + ReadDefaultRootCertificates() : authority_pem;
  WriteFile(bundle_path_, pem);
  WriteFile(java_store_path_, SerializeJavaKeyStore(DecodeBundle(pem)));
}

void TrustStores::AddToEnvironment(Environment& environment) const {
  for (const char* name : kBundleVariables) environment[name] = bundle_path_;
  AddJavaOption(environment, "-Djavax.net.ssl.trustStore=" + java_store_path_.string());
}

std::optional<std::string> TrustStores::FindReplacementContent(const Path& path) const {
  const std::string name = path.filename();
  const std::string parent_name = path.parent_path().filename();
  if (name == "cacerts" && IsOneOf(parent_name, {"security", "java"})) {
    return ReadFile(java_store_path_);
  }
  // Several SDKs bundle the public roots under one of these names.
  const bool is_bundle =
      IsOneOf(name, {"cacert.pem", "ca-certificates.crt", "ca-bundle.crt", "ca-bundle.pem"}) ||
      IsOneOf(path.native(),
              {"/etc/ssl/cert.pem", "/usr/lib/ssl/cert.pem", "/etc/pki/tls/cert.pem"});
  if (!is_bundle || access(path.c_str(), R_OK) < 0) return std::nullopt;
  return includes_system_roots_ ? authority_pem_ + TryReadFile(path).value_or("") : authority_pem_;
}

}  // namespace retrial
