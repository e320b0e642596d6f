#include "reports/evidence/checksums.h"

#include <openssl/evp.h>
#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <memory>

#include "base/text.h"
#include "reports/evidence/layout.h"

namespace retrial {
namespace {

class Sha256Hasher {
 public:
  Sha256Hasher() { CheckResult(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr)); }

  void Update(std::string_view bytes) {
    CheckResult(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  }

  std::string FinishHexDigest() {
    std::array<unsigned char, 32> digest;
    CheckResult(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr));
    return EncodeHex(digest);
  }

 private:
  static void CheckResult(int result) {
    if (result != 1) throw std::runtime_error("OpenSSL could not compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

bool IsContainedPath(const Path& path) {
  return path.is_relative() && std::ranges::find(path, "..") == path.end();
}

}  // namespace

std::string ComputeSha256(std::string_view bytes) {
  Sha256Hasher hasher;
  hasher.Update(bytes);
  return hasher.FinishHexDigest();
}

std::optional<std::string> ComputeFileSha256(const Path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  Sha256Hasher hasher;
  std::array<char, 65536> block;
  while (file) {
    file.read(block.data(), block.size());
    hasher.Update({block.data(), static_cast<size_t>(file.gcount())});
  }
  if (!file.eof()) return std::nullopt;
  return hasher.FinishHexDigest();
}

std::string FormatChecksums(const Checksums& checksums) {
  std::string text;
  for (const auto& [name, digest] : checksums) text += std::format("{}  {}\n", digest, name);
  return text;
}

std::string ComputeJournalsDigest(Checksums checksums) {
  std::erase_if(checksums, [](const auto& entry) { return !entry.first.ends_with(".jsonl"); });
  return ComputeSha256(FormatChecksums(checksums));
}

std::optional<Checksums> ReadChecksums(const Path& directory) {
  static const RE2 kLine("([0-9a-f]{64})  ([^\\x00-\\x1f]+)");
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(directory / kChecksumsFile, ignored)) return std::nullopt;
  const std::string text = TryReadFile(directory / kChecksumsFile).value_or("");
  Checksums checksums;
  for (const std::string_view line : Split(text, '\n')) {
    std::string digest;
    std::string name;
    if (!RE2::FullMatch(line, kLine, &digest, &name) || !IsContainedPath(name)) return std::nullopt;
    checksums[name] = digest;
  }
  if (checksums.empty() || FormatChecksums(checksums) != text) return std::nullopt;
  return checksums;
}

}  // namespace retrial
