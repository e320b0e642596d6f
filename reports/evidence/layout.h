#pragma once

// The files of an output directory, in addition to those that journal/journal.h names.

#include <array>

#include "journal/journal.h"

namespace retrial {

constexpr const char* kDefaultOutputDirectory = "retrial-out";
constexpr const char* kDefaultReportDirectory = "retrial-report";
/// Holds earlier runs. It is hidden so that globs such as `**/junit.xml` skip their reports.
constexpr const char* kArchiveDirectory = ".previous";
/// Holds a partial run, within the directory of a complete one.
constexpr const char* kReplayDirectory = "replay";

constexpr const char* kChecksumsFile = "SHA256SUMS";
constexpr const char* kJsonFile = "report.json";
constexpr const char* kJunitFile = "junit.xml";
constexpr const char* kHtmlFile = "report.html";
constexpr const char* kMarkdownFile = "report.md";
constexpr const char* kPolicyFile = "policy.yaml";
constexpr const char* kControlsFile = "controls.yaml";
constexpr const char* kContextFile = "context.json";

/// Every file that publishing may write, except the record and the checksums.
constexpr std::array<std::string_view, 9> kPublishedFiles = {
    kJsonFile,     kJunitFile,   kHtmlFile,           kMarkdownFile, kPolicyFile,
    kControlsFile, kContextFile, "after-action.html", "gameday.json"};

/// A journal and its rotated segments; see GetRotatedJournalPath(). Each segment starts with the
/// trial's first line. Rotation removes the oldest segments and always keeps the newest, whose
/// number is therefore the total.
struct JournalSegments {
  std::vector<Path> files;  ///< Oldest first, ending with `journal.jsonl` if it exists.
  int64_t lost_count = 0;   ///< Segments that rotation removed.
};
JournalSegments ListJournalSegments(const Path& directory);

/// Every journal and agent output file in `output_directory`, from any run, sorted.
std::vector<Path> ListTrialFiles(const Path& output_directory);

}  // namespace retrial
