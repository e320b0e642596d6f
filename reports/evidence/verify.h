#pragma once

#include "reports/formats/terminal_text.h"

namespace retrial {

/// A file that fails verification.
struct Discrepancy {
  std::string file;         ///< Relative to the output directory.
  std::string description;  ///< A predicate that follows the file name: `is missing`.
};

/// Compares the files in `directory` with its SHA256SUMS. Files that are not evidence, such as
/// a signature, are ignored.
std::vector<Discrepancy> CheckDigests(const Path& directory);

struct Verification {
  std::vector<Discrepancy> discrepancies;
  std::vector<std::string> confirmations;    ///< The verification steps that succeeded.
  std::vector<std::string> partial_reasons;  ///< Why verification is incomplete.

  /// The result of verification, which is independent of the run's verdict.
  Outcome GetOutcome() const;
};

/// Checks the digests, evaluates the journals again, and compares the reports with the result.
/// Reports from other rules or other sources may differ from it, which makes the evidence only
/// partial.
Verification VerifyDirectory(const Path& directory);

std::string FormatVerification(const Verification& verification, const Path& directory,
                               TerminalInfo terminal);

}  // namespace retrial
