#pragma once

#include <optional>
#include <string>

#include "base/environment.h"
#include "base/files.h"

namespace retrial {

/// Prepends `option` to JAVA_TOOL_OPTIONS, so that the user's options override it.
void AddJavaOption(Environment& environment, const std::string& option);

/// The PEM and JKS files that make an agent trust Retrial's temporary certificate authority.
class TrustStores {
 public:
  /// Set `with_system_roots` if the agent can also reach real services. Without the system roots a
  /// client starts faster, because it parses only one certificate.
  TrustStores(const Path& directory, const std::string& authority_pem,
              bool should_include_system_roots);

  const Path& bundle_path() const { return bundle_path_; }

  void AddToEnvironment(Environment& environment) const;

  /// Returns the content to substitute if `path` is a well-known trust store (the system's,
  /// certifi's or Java's).
  std::optional<std::string> FindReplacementContent(const Path& path) const;

 private:
  std::string authority_pem_;
  bool includes_system_roots_;
  Path bundle_path_;
  Path java_store_path_;
};

/// Returns the path of the system's PEM bundle.
std::optional<Path> FindSystemCaBundle();

}  // namespace retrial
