#pragma once

#include <span>
#include <string>
#include <vector>

namespace retrial {

/// One entry of checks.yaml, which documents the fields.
struct CheckCatalogEntry {
  std::string id;
  std::vector<std::string> scenario_files;  ///< With the extension.
  std::string rule;
  std::string reason;
  std::string faults;
  std::string details;  ///< May be empty.
  std::string python_fix;
  std::string javascript_fix;
};

/// Every check, in report order.
std::span<const CheckCatalogEntry> GetCheckCatalog();

/// Throws std::out_of_range if the catalog has no entry with this `id`.
const CheckCatalogEntry& GetCheckCatalogEntry(std::string_view id);

/// The ids of the checks that use the file `scenario_file` of library/.
std::vector<std::string> ListChecksUsingScenario(std::string_view scenario_file);

}  // namespace retrial
