#include "reports/evidence/output_directory.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>

#include <boost/json/parse.hpp>
#include <chrono>
#include <cstring>
#include <format>

#include "base/errors.h"
#include "base/text.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/run_files.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMoveHint = "move it away, or choose another directory with --out";

struct PublishedRunSummary {
  bool is_pass = false;
  bool is_complete_audit = false;  ///< An audit without `--trial`, or a fleet table.
};

/// All false unless `directory` has a report.json from Retrial.
PublishedRunSummary ReadPublishedRunSummary(const Path& directory) {
  std::error_code ignored;
  if (!fs::is_regular_file(directory / kJsonFile, ignored)) return {};
  boost::system::error_code error;
  const boost::json::value report =
      boost::json::parse(TryReadFile(directory / kJsonFile).value_or(""), error);
  const auto has_value = [&](std::string_view pointer, std::string_view expected) {
    const boost::json::value* value = report.find_pointer(pointer, error);
    return value != nullptr && value->is_string() && value->get_string() == expected;
  };
  if (!has_value("/generator", "retrial")) return {};
  const bool is_partial = report.find_pointer("/only_trials/0", error) != nullptr;
  return {.is_pass = has_value("/verdict", "pass"),
          .is_complete_audit =
              !is_partial && (has_value("/mode", "audit") || has_value("/mode", "fleet"))};
}

/// False only if another process holds the lock: some network file systems have no locks.
bool TryLockDirectory(const FileDescriptor& directory) {
  return flock(directory.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

FileDescriptor CreateAndLockDirectory(const Path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  FileDescriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || access(path.c_str(), W_OK | X_OK) != 0) {
    const std::string cause = error ? error.message() : std::strerror(errno);
    throw ConfigError({.file = path}, "cannot write to this directory: " + cause,
                      "choose another directory with --out");
  }
  if (!TryLockDirectory(directory)) {
    throw ConfigError({.file = path}, "another run is using this directory",
                      "wait for it, or choose another directory with --out");
  }
  return directory;
}

Path CreateArchiveDirectory(const Path& output_directory) {
  const Path parent = output_directory / kArchiveDirectory;
  const fs::file_status status = fs::symlink_status(parent);
  if (fs::exists(status) && !fs::is_directory(status)) {
    throw ConfigError({.file = parent}, "earlier runs are moved here, but it is not a directory",
                      kMoveHint);
  }
  fs::create_directory(parent);
  const std::string timestamp =
      std::format("{:%Y%m%dT%H%M%SZ}", std::chrono::floor<std::chrono::seconds>(GetWallTime()));
  Path archive = parent / timestamp;
  for (int suffix = 2; !fs::create_directory(archive); ++suffix) {
    archive = parent / std::format("{}-{}", timestamp, suffix);
  }
  return archive;
}

/// Moves `files` to a new archive directory, and returns its path.
Path ArchiveFiles(const Path& output_directory, const std::vector<RunFile>& files) {
  Path archive = CreateArchiveDirectory(output_directory);
  for (const RunFile& file : files) {
    const Path relative_path = file.path.lexically_relative(output_directory);
    fs::create_directories((archive / relative_path).parent_path());
    fs::rename(file.path, archive / relative_path);
    // rmdir fails on a directory that still has files, such as the user's.
    for (Path parent = relative_path.parent_path(); !parent.empty();
         parent = parent.parent_path()) {
      rmdir((output_directory / parent).c_str());
    }
  }
  return archive;
}

void LogArchivePath(const Path& archive) {
  spdlog::info("note: the earlier run was moved to {}", EscapeForCiLog(archive.string()));
}

}  // namespace

OutputDirectoryLock::OutputDirectoryLock(const Path& output_directory)
    : lock_(CreateAndLockDirectory(output_directory)) {
  const std::vector<RunFile> files = ListRunFiles(output_directory);
  for (const auto& [path, origin] : files) {
    if (origin == FileOrigin::kRetrial) continue;
    throw ConfigError({.file = path},
                      origin == FileOrigin::kEdited
                          ? "this file was changed after Retrial wrote it, and would be replaced"
                          : "this file is not from Retrial, and would be replaced",
                      kMoveHint);
  }
  if (files.empty()) return;
  earlier_run_is_complete_ = ReadPublishedRunSummary(output_directory).is_complete_audit;
  const bool has_traffic_journal = !ListJournalSegments(output_directory).files.empty();
  pending_archive_ = ArchiveFiles(output_directory, files);
  if (has_traffic_journal) LogArchivePath(std::exchange(pending_archive_, Path()));
}

OutputDirectoryLock::~OutputDirectoryLock() {
  if (!pending_archive_.empty()) LogArchivePath(pending_archive_);
}

void OutputDirectoryLock::DiscardEarlierRun(const std::vector<std::string>& only_trials) {
  if (pending_archive_.empty()) return;
  if (earlier_run_is_complete_ && !only_trials.empty()) return;
  const Path archive = std::exchange(pending_archive_, Path());
  RemoveTree(archive);
  rmdir(archive.parent_path().c_str());
}

Path ChoosePartialRunDirectory(Path output_directory) {
  while (ReadPublishedRunSummary(output_directory).is_complete_audit) {
    output_directory /= kReplayDirectory;
  }
  return output_directory;
}

void ArchiveStalePass(const Path& output_directory) {
  const FileDescriptor lock(open(output_directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || !TryLockDirectory(lock)) return;
  if (!ReadPublishedRunSummary(output_directory).is_pass) return;
  std::vector<RunFile> files = ListRunFiles(output_directory);
  // An edited file stays where the user expects it, unless CI reads a verdict from it.
  std::erase_if(files, [](const RunFile& file) {
    if (file.origin != FileOrigin::kEdited) return file.origin == FileOrigin::kForeign;
    return !IsOneOf(file.path.filename().string(), {kJsonFile, kJunitFile});
  });
  if (!files.empty()) LogArchivePath(ArchiveFiles(output_directory, files));
}

}  // namespace retrial
