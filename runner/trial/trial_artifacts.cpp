#include "runner/trial/trial_artifacts.h"

#include <algorithm>
#include <fstream>

namespace retrial {
namespace {

constexpr size_t kMaxFileCount = 1000;
constexpr size_t kMaxExcerptCount = 20;
constexpr size_t kMaxExcerptBytes = 16 << 10;

/// Reads past the excerpt, so that a secret that crosses its end is still redacted.
std::string ReadDeadLetterHead(const Path& file) {
  std::string bytes(2 * kMaxExcerptBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  bytes.resize(stream.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

/// Returns the regular files at or below `destination`, named relative to its parent directory.
std::vector<DeadLetter> ReadDeadLetters(const Path& destination, const Redactor& redactor) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<Path> files;
  if (fs::is_regular_file(destination, error)) files.push_back(destination);
  fs::recursive_directory_iterator entry(destination, error);
  for (; entry != fs::end(entry) && files.size() < kMaxFileCount; entry.increment(error)) {
    if (fs::is_regular_file(entry->symlink_status(error))) files.push_back(entry->path());
  }
  // Newest first, because `destination` may contain many files that predate the audit.
  std::ranges::sort(files, std::greater(),
                    [&](const Path& file) { return fs::last_write_time(file, error); });

  std::vector<DeadLetter> dead_letters;
  for (const Path& file : files) {
    DeadLetter dead_letter{
        redactor.Redact(file.lexically_relative(destination.parent_path()).string()),
        static_cast<int64_t>(fs::file_size(file, error))};
    if (dead_letters.size() < kMaxExcerptCount) {
      dead_letter.content = redactor.GetExcerpt(ReadDeadLetterHead(file), kMaxExcerptBytes);
    }
    dead_letters.push_back(std::move(dead_letter));
  }
  return dead_letters;
}

}  // namespace

std::vector<DeadLetter> CollectDeadLetters(const Job& job, const PlaceholderValues& values,
                                           const TrialIsolation& isolation,
                                           const Redactor& redactor) {
  std::vector<DeadLetter> dead_letters = ReadDeadLetters(values.dead_letter_directory, redactor);
  for (const std::string& path : job.api_settings.dead_letter_paths) {
    dead_letters.append_range(
        ReadDeadLetters(isolation.ResolvePath(ExpandPlaceholders(path, values)), redactor));
  }
  return dead_letters;
}

std::vector<std::string> ReadTextFileTails(const std::vector<std::string>& written_files,
                                           const TrialIsolation& isolation) {
  constexpr size_t kTailBytes = 8 << 10;
  std::vector<std::string> tails;
  for (const std::string& file : written_files) {
    std::string tail = ReadFileTail(isolation.ResolvePath(file), kTailBytes);
    if (!tail.contains('\0')) tails.push_back(std::move(tail));
  }
  return tails;
}

}  // namespace retrial
