#include "clock/program_inspector.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/uio.h>

#include <format>

#include "base/text.h"

namespace retrial::virtual_time {
namespace {

using namespace std::string_view_literals;

Path GetProcPath(pid_t thread, std::string_view name) {
  return std::format("/proc/{}/{}", thread, name);
}

struct Executable {
  bool is_static = false;
  /// Set for a runtime that makes system calls without libc, even if it loads the library.
  std::string_view direct_syscall_runtime;
};

template <typename Record>
Record ReadRecord(const FileDescriptor& file, uint64_t offset) {
  Record record{};
  return pread(file.get(), &record, sizeof record, offset) < 0 ? Record{} : record;
}

std::optional<Executable> ReadExecutable(pid_t thread) {
  const FileDescriptor file(open(GetProcPath(thread, "exe").c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  const auto header = ReadRecord<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return Executable{};

  Executable executable = {.is_static = true};
  for (uint64_t index = 0; index < header.e_phnum && executable.is_static; ++index) {
    const auto segment = ReadRecord<Elf64_Phdr>(file, header.e_phoff + index * header.e_phentsize);
    executable.is_static = segment.p_type != PT_INTERP;
  }
  const auto name_table =
      ReadRecord<Elf64_Shdr>(file, header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr));
  const auto text = ReadRecord<std::array<char, 2048>>(file, name_table.sh_offset);
  const std::string_view section_names(text.data(),
                                       std::min<size_t>(name_table.sh_size, text.size()));
  if (ContainsAny(section_names, {".go.buildinfo", ".note.go.buildid"})) {
    executable.direct_syscall_runtime = "Go";
  }
  if (section_names.contains(".bun\0"sv)) executable.direct_syscall_runtime = "Bun";
  return executable;
}

/// Distinguishes the program images that one process runs before and after exec.
struct ImageIdentity {
  std::string code_start;  ///< Set last during exec, and hidden without ptrace access.
  std::string stack_start;
  bool is_fork = false;  ///< The process has not called exec.

  bool operator==(const ImageIdentity&) const = default;
};

ImageIdentity ReadImageIdentity(pid_t thread) {
  constexpr int kFlagsField = 9;
  constexpr int kCodeStartField = 26;
  constexpr int kStackStartField = 28;
  constexpr uint64_t kForkedFlag = 0x40;  // PF_FORKNOEXEC; also set on non-leader threads.
  const std::string stat = TryReadFile(GetProcPath(thread, "stat")).value_or("");
  return {.code_start = std::string(GetStatField(stat, kCodeStartField)),
          .stack_start = std::string(GetStatField(stat, kStackStartField)),
          .is_fork = (ParseNumber(GetStatField(stat, kFlagsField)).value_or(0) & kForkedFlag) != 0};
}

bool RunsHostProgram(pid_t thread) {
  std::error_code error;
  return std::filesystem::equivalent(GetProcPath(thread, "exe"), "/proc/self/exe", error);
}

}  // namespace

std::string FormatProgramName(pid_t process) {
  std::error_code error;
  const Path program = std::filesystem::read_symlink(GetProcPath(process, "exe"), error);
  if (!error) return std::format("`{}`", program.filename().string());
  return std::format("`{}`", Trim(TryReadFile(GetProcPath(process, "comm")).value_or("?")));
}

bool IsExemptProgram(pid_t thread) {
  std::error_code error;
  const Path program = std::filesystem::read_symlink(GetProcPath(thread, "exe"), error);
  // esbuild keeps running beside every job that tsx or Vite has compiled.
  return IsOneOf(program.filename().native(),
                 {"esbuild", "tini", "tini-static", "dumb-init", "just", "uv"});
}

ProgramInspector::ProgramInspector(Path library, const ClockMapping& clock)
    : library_(std::move(library)), clock_(clock) {}

ProgramInspector::AttachmentStatus ProgramInspector::GetAttachmentStatus(pid_t process,
                                                                         pid_t thread) {
  const auto cached = mapping_addresses_.find(process);
  if (cached != mapping_addresses_.end() && HasCookie(thread, cached->second)) {
    return {.is_attached = true};
  }
  if (IsExemptProgram(thread)) return {.is_attached = true};

  const ImageIdentity image = ReadImageIdentity(thread);
  if (ParseNumber(image.code_start).value_or(0) == 0) return {};
  const std::optional<Executable> executable = ReadExecutable(thread);
  std::string reason;
  if (executable && !executable->direct_syscall_runtime.empty()) {
    reason = std::format("is a {} program", executable->direct_syscall_runtime);
  } else if (const std::optional<uint64_t> address = FindMappingAddress(thread)) {
    mapping_addresses_[process] = *address;
    return {.is_attached = true};
  } else if (!executable) {
    reason = "cannot be inspected";
  } else if (image.is_fork && RunsHostProgram(thread)) {
    return {};
  } else {
    reason = DiagnoseMissingLibrary(thread, executable->is_static);
  }
  const std::string name = FormatProgramName(thread);
  if (reason.empty() || ReadImageIdentity(thread) != image) return {};
  return {.reason = std::format("{} {}", name, reason)};
}

void ProgramInspector::RemoveExitedProcesses(const std::map<pid_t, Process>& live_processes) {
  std::erase_if(mapping_addresses_,
                [&](const auto& entry) { return !live_processes.contains(entry.first); });
}

bool ProgramInspector::HasCookie(pid_t thread, uint64_t address) const {
  uint64_t found = 0;
  const iovec local_buffer = {.iov_base = &found, .iov_len = sizeof found};
  const iovec remote_buffer = {.iov_base = reinterpret_cast<void*>(address),
                               .iov_len = sizeof found};
  return process_vm_readv(thread, &local_buffer, 1, &remote_buffer, 1, 0) > 0 &&
         found == clock_->cookie;
}

std::optional<uint64_t> ProgramInspector::FindMappingAddress(pid_t thread) const {
  const std::string maps = TryReadFile(GetProcPath(thread, "maps")).value_or("");
  const size_t name_offset = maps.find(clock_.path().filename());
  if (name_offset == std::string::npos) return std::nullopt;
  const uint64_t address = std::strtoull(&maps[maps.rfind('\n', name_offset) + 1], nullptr, 16);
  return HasCookie(thread, address) ? std::optional(address) : std::nullopt;
}

/// Returns an empty string while the dynamic loader may still load the library.
std::string ProgramInspector::DiagnoseMissingLibrary(pid_t thread, bool is_static) const {
  if (is_static) return "is statically linked";
  const std::string variables = TryReadFile(GetProcPath(thread, "environ")).value_or("");
  if (!variables.contains(library_.string()) || !variables.contains(clock_.path().string())) {
    return std::format("was started without LD_PRELOAD or {}", kClockFileVariable);
  }
  // The dynamic loader never blocks in these states. The mapping is searched for again, because it
  // may have been created since the first search.
  Thread inspected_thread(thread, thread);
  const ThreadState state = inspected_thread.ReadState();
  const bool is_blocked = state != ThreadState::kBusy && state != ThreadState::kExited &&
                          state != ThreadState::kOtherWait && state != ThreadState::kUninspectable;
  return is_blocked && !FindMappingAddress(thread) ? "did not load the clock library" : "";
}

}  // namespace retrial::virtual_time
