#include "reports/evidence/run_files.h"

#include <algorithm>
#include <fstream>

#include "base/text.h"
#include "reports/evidence/checksums.h"
#include "reports/evidence/layout.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

std::string ReadPrefix(const Path& path) {
  if (!fs::is_regular_file(fs::symlink_status(path))) return "";
  std::string prefix(256, '\0');
  std::ifstream file(path, std::ios::binary);
  prefix.resize(file.read(prefix.data(), std::ssize(prefix)).gcount());
  return prefix;
}

class FileClassifier {
 public:
  explicit FileClassifier(const Path& directory) : record_path_(GetAuditRecordPath(directory)) {
    const std::string record = ReadPrefix(record_path_);
    has_record_ = record.starts_with(R"({"format":)") && record.contains(R"(,"mode":")");
    if (has_record_ || ReadPrefix(directory / kJsonFile).contains(R"(,"generator":"retrial")")) {
      checksums_ = ReadChecksums(directory).value_or(Checksums());
    }
  }

  FileOrigin ClassifyFile(const Path& path) const {
    if (!fs::is_regular_file(fs::symlink_status(path))) return FileOrigin::kForeign;
    if (IsUnmodifiedOutput(path)) return FileOrigin::kRetrial;
    return checksums_.contains(path.filename()) ? FileOrigin::kEdited : FileOrigin::kForeign;
  }

 private:
  bool IsUnmodifiedOutput(const Path& path) const {
    const std::string name = path.filename();
    if (name == kChecksumsFile) return !checksums_.empty();
    if (std::ranges::contains(kPublishedFiles, name)) {
      return checksums_.contains(name) && ComputeFileSha256(path) == checksums_.at(name);
    }
    // The rest are written during the run, so a killed run leaves no checksums for them.
    if (path == record_path_) return has_record_ || fs::is_empty(path);
    if (path.extension() != ".jsonl") return has_record_;
    constexpr std::string_view kJournalPrefix = R"({"event":"trial-started")";
    return kJournalPrefix.starts_with(ReadPrefix(path).substr(0, kJournalPrefix.size()));
  }

  Path record_path_;
  bool has_record_ = false;
  Checksums checksums_;
};

/// `trials` if it is not a real directory; otherwise the symbolic links in it.
std::vector<Path> ListTrialDirectoryConflicts(const Path& trials) {
  if (!fs::exists(fs::symlink_status(trials))) return {};
  if (!fs::is_directory(fs::symlink_status(trials))) return {trials};
  std::vector<Path> links;
  for (const auto& entry : fs::directory_iterator(trials)) {
    if (entry.is_symlink()) links.push_back(entry.path());
  }
  return links;
}

}  // namespace

std::vector<RunFile> ListRunFiles(const Path& output_directory) {
  const std::vector<Path> conflicts = ListTrialDirectoryConflicts(output_directory / "trials");
  std::vector<RunFile> files;
  files.reserve(conflicts.size());
  for (const Path& path : conflicts) files.push_back({path, FileOrigin::kForeign});

  const FileClassifier classifier(output_directory);
  const auto add_file = [&](const Path& path) {
    const bool is_behind_link = std::ranges::contains(conflicts, path.parent_path()) ||
                                std::ranges::contains(conflicts, path.parent_path().parent_path());
    if (is_behind_link || !fs::exists(fs::symlink_status(path))) return;
    files.push_back({path, classifier.ClassifyFile(path)});
  };
  for (const std::string_view name : kPublishedFiles) add_file(output_directory / name);
  for (const Path& path : ListTrialFiles(output_directory)) add_file(path);
  add_file(output_directory / kChecksumsFile);
  add_file(GetAuditRecordPath(output_directory));
  return files;
}

}  // namespace retrial
