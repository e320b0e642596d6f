#include "runner/memory_budget.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

#include "base/text.h"

namespace retrial {
namespace {

constexpr int64_t kUnlimitedBytes = std::numeric_limits<int64_t>::max();
/// Assumed for each trial until one has ended.
constexpr int64_t kInitialTrialBytes = 512 << 20;

std::optional<int64_t> ParseLeadingInteger(std::string_view text) {
  text = Trim(text);
  int64_t value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> ReadIntegerFile(const Path& path) {
  return TryReadFile(path).and_then(ParseLeadingInteger);
}

std::optional<int64_t> FindCounter(std::string_view table, std::string_view prefix) {
  for (const std::string_view line : Split(table, '\n')) {
    if (line.starts_with(prefix)) return ParseLeadingInteger(line.substr(prefix.size()));
  }
  return std::nullopt;
}

int64_t SubtractReserve(int64_t available_bytes, int64_t limit_bytes) {
  return available_bytes - limit_bytes / 10;
}

int64_t ReadCgroupHeadroom(const Path& directory, bool is_v2) {
  const auto usage =
      ReadIntegerFile(directory / (is_v2 ? "memory.current" : "memory.usage_in_bytes"));
  if (!usage) return kUnlimitedBytes;
  const std::string counters = TryReadFile(directory / "memory.stat").value_or("");
  const auto read_limit = [&](const char* name) {
    return ReadIntegerFile(directory / name).value_or(kUnlimitedBytes);  // v2 writes `max`.
  };
  // The hierarchical limit includes ancestors that a container's mount does not show.
  const int64_t limit =
      is_v2
          ? std::min(read_limit("memory.max"), read_limit("memory.high"))
          : std::min(read_limit("memory.limit_in_bytes"),
                     FindCounter(counters, "hierarchical_memory_limit ").value_or(kUnlimitedBytes));
  // tmpfs pages are on the anonymous lists, so these two counters exclude them.
  const int64_t page_cache =
      FindCounter(counters, is_v2 ? "active_file " : "total_active_file ").value_or(0) +
      FindCounter(counters, is_v2 ? "inactive_file " : "total_inactive_file ").value_or(0);
  return SubtractReserve(limit - std::max<int64_t>(*usage - page_cache, 0), limit);
}

/// The path of this process's memory cgroup in `membership`, the content of /proc/self/cgroup.
std::optional<Path> FindCgroupPath(std::string_view membership, bool is_v2) {
  for (std::string_view line : Split(membership, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const size_t separator = line.find(':');
    const auto controllers = Split(line.substr(0, separator), ',');
    if (is_v2 ? controllers.empty() : std::ranges::contains(controllers, "memory")) {
      return line.substr(separator + 1);
    }
  }
  return std::nullopt;
}

/// Returns the minimum headroom of this process's cgroup and its ancestors under one mount.
/// `mount_line` is a line of /proc/self/mountinfo.
int64_t ReadHierarchyHeadroom(const Path& root, std::string_view mount_line,
                              std::string_view membership) {
  const bool is_v2 = mount_line.contains(" - cgroup2 ");
  if (!is_v2 && !mount_line.contains(" - cgroup ")) return kUnlimitedBytes;
  const auto fields = Split(mount_line, ' ');
  const auto cgroup = FindCgroupPath(membership, is_v2);
  if (!cgroup || fields.size() < 5) return kUnlimitedBytes;
  if (!is_v2 && !std::ranges::contains(Split(fields.back(), ','), "memory")) return kUnlimitedBytes;
  const auto unescape_path = [](std::string_view field) {
    return Path(ReplaceAll(ReplaceAll(std::string(field), "\\040", " "), "\\134", "\\"));
  };
  Path directory = root / unescape_path(fields[4]).relative_path();
  int64_t headroom = ReadCgroupHeadroom(directory, is_v2);
  for (const Path& component : cgroup->lexically_relative(unescape_path(fields[3]))) {
    if (component == ".." || component == ".") break;
    directory /= component;
    headroom = std::min(headroom, ReadCgroupHeadroom(directory, is_v2));
  }
  return headroom;
}

}  // namespace

int64_t ReadMemoryHeadroom(const Path& root) {
  const std::string meminfo = TryReadFile(root / "proc/meminfo").value_or("");
  const auto available_kib = FindCounter(meminfo, "MemAvailable:");
  const auto total_kib = FindCounter(meminfo, "MemTotal:");
  int64_t headroom = available_kib && total_kib
                         ? SubtractReserve(*available_kib * 1024, *total_kib * 1024)
                         : kUnlimitedBytes / 2;
  const std::string membership = TryReadFile(root / "proc/self/cgroup").value_or("");
  const std::string mounts = TryReadFile(root / "proc/self/mountinfo").value_or("");
  for (const std::string_view line : Split(mounts, '\n')) {
    headroom = std::min(headroom, ReadHierarchyHeadroom(root, line, membership));
  }
  return headroom;
}

void MemoryBudget::RecordSample(int64_t headroom, size_t trial_count) {
  headroom_ = headroom;
  if (trial_count == 0) {
    idle_headroom_ = headroom;
    return;
  }
  peak_trial_bytes_ =
      std::max(peak_trial_bytes_, (idle_headroom_ - headroom) / static_cast<int64_t>(trial_count));
}

void MemoryBudget::RecordTrialEnd(int64_t peak_resident_bytes) {
  peak_trial_bytes_ = std::max(peak_trial_bytes_, peak_resident_bytes);
  has_trial_ended_ = true;
}

bool MemoryBudget::CanStartTrial(size_t trial_count) const {
  if (trial_count == 0) return true;
  const int64_t trial_bytes =
      has_trial_ended_ ? peak_trial_bytes_ : std::max(peak_trial_bytes_, kInitialTrialBytes);
  // A trial that has just started has not allocated yet, so each is also charged its peak.
  return trial_bytes <= headroom_ &&
         trial_bytes <= idle_headroom_ / static_cast<int64_t>(trial_count + 1);
}

}  // namespace retrial
