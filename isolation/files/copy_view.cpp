#include "isolation/files/copy_view.h"

#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "isolation/files/landlock.h"
#include "isolation/trust_stores.h"

namespace retrial {
namespace {

/// Identifies a placeholder by its link target. The kernel resolves it like a single slash.
constexpr std::string_view kPlaceholderPrefix = "/./.";
constexpr size_t kMaxEntriesToCopyTinyFiles = 100;

bool HasPlaceholderPrefix(const Path& target) {
  return target.native().starts_with(kPlaceholderPrefix);
}

/// Returns the real path behind `link`, or nullopt if `link` is not a placeholder.
std::optional<Path> ReadPlaceholder(const Path& link) {
  std::error_code link_error;
  const Path target = std::filesystem::read_symlink(link, link_error);
  if (!HasPlaceholderPrefix(target)) return std::nullopt;
  return target.native().substr(kPlaceholderPrefix.size());
}

/// Copying such a file costs no more than a placeholder, and some, such as .git/HEAD, must not be
/// symbolic links.
bool IsTinyFile(const Path& real_path) {
  const auto status = ReadFileStatus(real_path);
  return status && S_ISREG(status->st_mode) && status->st_size <= 1024 && !IsKernelPath(real_path);
}

}  // namespace

CopyView::CopyView(const TrialPaths& paths, std::span<const CopyStep> plan)
    : paths_(paths), directory_(paths.shared_directory) {
  std::filesystem::create_directory(temporary_directory_);
  std::filesystem::create_directory(private_directory_);
  for (const auto& [kind, real_path] : plan) {
    const Path destination = PrependRoot(root_, real_path);
    if (kind == CopyStep::kCreateDirectory) {
      std::filesystem::create_directory(destination);
    } else if (kind == CopyStep::kCreatePlaceholder || !CopyFile(real_path, destination)) {
      CreatePlaceholder(real_path, destination);
    }
  }
  for (const auto& [kind, real_path] : plan) {
    if (kind == CopyStep::kCreateDirectory) {
      CopyDirectoryMetadata(real_path, PrependRoot(root_, real_path));
    }
  }
  std::filesystem::create_directories(PrependRoot(root_, paths.working_directory));
  std::filesystem::create_directories(PrependRoot(root_, paths.home_directory));

  // Python keys the cache by source path. This link maps every trial's copy to the same key.
  const Path alias = PrependRoot(paths.bytecode_directory, root_);
  std::filesystem::create_directories(alias.parent_path());
  std::filesystem::create_directory_symlink(paths.bytecode_directory, alias);
}

void CopyView::CreatePlaceholder(const Path& real_path, const Path& destination) const {
  std::error_code error;
  Path target = std::filesystem::read_symlink(real_path, error);
  if (error == std::errc::no_such_file_or_directory) return;
  // As under an overlay, a FIFO keeps its name and mode but is a separate pipe.
  const auto status = ReadFileStatus(real_path);
  if (status && S_ISFIFO(status->st_mode)) {
    CheckSyscall(mkfifo(destination.c_str(), status->st_mode & ACCESSPERMS),
                 "creating " + destination.string());
    return;
  }
  target = error ? Path(std::string(kPlaceholderPrefix) + real_path.native()) : ToViewPath(target);
  std::filesystem::create_symlink(target, destination);
}

bool CopyView::MaterializePlaceholder(const Path& link, const Path& real_path) const {
  return ReplaceEntry(link, [&](const Path& temporary_path) {
    if (!IsExistingDirectory(real_path)) return CopyFile(real_path, temporary_path);
    if (access(real_path.c_str(), R_OK) < 0 || mkdir(temporary_path.c_str(), ACCESSPERMS) < 0) {
      return false;
    }
    const std::vector<Path> entries = ListDirectoryEntries(real_path);
    for (const Path& entry : entries) {
      const Path destination = temporary_path / entry.filename();
      const bool should_copy = entries.size() <= kMaxEntriesToCopyTinyFiles && IsTinyFile(entry);
      if (!should_copy || !CopyFile(entry, destination)) CreatePlaceholder(entry, destination);
    }
    CopyDirectoryMetadata(real_path, temporary_path);
    return true;
  });
}

bool CopyView::MakePrivate(const Path& path, PathAccess access) {
  if (!IsPathWithin(path, root_)) {
    return IsPathWithin(path, directory_.path()) || IsPathWithin(path, paths_.bytecode_directory);
  }
  Path prefix = root_;
  for (const Path& component : StripRoot(root_, path).relative_path()) {
    prefix /= component;
    const auto real_path = ReadPlaceholder(prefix);
    if (!real_path) continue;
    const bool is_discarded =
        prefix == path && (access == PathAccess::kRemove || access == PathAccess::kReplace);
    if (is_discarded && !IsExistingDirectory(*real_path)) break;
    if (!MaterializePlaceholder(prefix, *real_path)) return false;
  }
  return true;
}

std::optional<Path> CopyView::FindPlaceholderTarget(const Path& path) const {
  const auto real_path = IsPathWithin(path, root_) ? ReadPlaceholder(path) : std::nullopt;
  return real_path && !IsKernelPath(*real_path) ? real_path : std::nullopt;
}

void CopyView::PrepareDirectory(const Path& directory) try {
  if (!IsPathWithin(directory, root_)) return;
  Path prefix = root_;
  for (const Path& component : StripRoot(root_, directory).relative_path()) {
    prefix /= component;
    if (!ReadPlaceholder(prefix)) continue;
    const auto real_path = FindPlaceholderTarget(prefix);
    if (!real_path || !MaterializePlaceholder(prefix, *real_path)) return;
  }
} catch (const std::system_error&) {
  return;  // On a full disk the placeholder stays, and reads through it remain complete.
}

bool CopyView::AllowsCrossDirectoryMoves() const { return GetLandlockVersion() >= 2; }

Path CopyView::ResolveViewSymlinks(const Path& path, bool should_follow_last) {
  // After a placeholder, the kernel would resolve `..` to the real parent directory.
  Path prefix;
  for (const Path& component : path) {
    if (component == "..") {
      MakePrivate(ResolveSymlinks(prefix, true, HasPlaceholderPrefix),
                  PathAccess::kChangeDirectory);
    }
    prefix /= component;
  }
  return ResolveSymlinks(path, should_follow_last, HasPlaceholderPrefix);
}

Path CopyView::ToViewPath(const Path& real_path) const {
  if (IsPathWithin(real_path, paths_.shared_directory)) return real_path;
  if (real_path != paths_.temporary_directory &&
      IsPathWithin(real_path, paths_.temporary_directory)) {
    Path view_path =
        PrependRoot(temporary_directory_, StripRoot(paths_.temporary_directory, real_path));
    if (EntryExists(view_path)) return view_path;
  }
  const bool is_copied = IsPathWithin(real_path, paths_.working_directory) ||
                         IsPathWithin(real_path, paths_.home_directory);
  return is_copied ? PrependRoot(root_, real_path) : real_path;
}

Path CopyView::ToRealPath(const Path& path) const {
  if (IsPathWithin(path, temporary_directory_)) {
    return PrependRoot(paths_.temporary_directory, StripRoot(temporary_directory_, path));
  }
  return IsPathWithin(path, root_) ? StripRoot(root_, path) : path;
}

Path CopyView::GetOriginalPath(const Path& path) const {
  return IsPathWithin(path, temporary_directory_) ? Path() : ToRealPath(path);
}

/// Matches paths as whole words, after `=`, in lists and inside shell commands.
std::string CopyView::RewritePaths(const std::string& text, bool should_rewrite_home) const {
  constexpr std::string_view kSeparators = " \t\n=:,;'\"<>()";
  const auto matches_directory = [&](size_t start, const Path& directory) {
    const std::string& name = directory.native();
    if (name.size() <= 1 || text.compare(start, name.size(), name) != 0) return false;
    const size_t end = start + name.size();
    return end == text.size() || text[end] == '/' || kSeparators.contains({&text[end], 1});
  };
  std::string result;
  for (size_t index = 0; index < text.size(); ++index) {
    const std::string_view preceding_text(text.data(), index);
    const bool starts_word = preceding_text.empty() ||
                             kSeparators.contains(preceding_text.substr(index - 1)) ||
                             preceding_text.ends_with("://") || preceding_text.ends_with(":///");
    if (starts_word && !matches_directory(index, paths_.shared_directory) &&
        (matches_directory(index, paths_.working_directory) ||
         (should_rewrite_home && matches_directory(index, paths_.home_directory)))) {
      result += root_.native();
    }
    result += text[index];
  }
  return result;
}

void CopyView::RewriteCommand(Command& command) const {
  Environment& environment = command.environment;
  for (std::string& argument : command.argv) argument = RewritePaths(argument, true);
  for (auto& [name, value] : environment) {
    // Programs under the home directory are only read, which is faster at their real paths.
    value = RewritePaths(value, !name.ends_with("PATH"));
  }
  command.working_directory = ToViewPath(command.working_directory);
  environment["HOME"] = paths_.home_directory.empty() ? temporary_directory_
                                                      : PrependRoot(root_, paths_.home_directory);
  for (const char* name : {"TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"}) {
    environment[name] = temporary_directory_;
  }
  for (const char* name : {"XDG_CACHE_HOME", "XDG_STATE_HOME"}) {
    const auto variable = environment.find(name);
    if (variable != environment.end() && !IsPathWithin(variable->second, root_)) {
      environment.erase(name);
    }
  }
  // The JVM ignores those variables, and writes its performance counters to /tmp.
  AddJavaOption(environment, "-Duser.home=" + environment["HOME"]);
  AddJavaOption(environment, "-Djava.io.tmpdir=" + temporary_directory_.string());
  AddJavaOption(environment, "-XX:+PerfDisableSharedMem");
}

void CopyView::ConfineProcess() const {
  RestrictWrites(std::array{directory_.path(), paths_.bytecode_directory});
}

}  // namespace retrial
