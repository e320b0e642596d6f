#include "journal/journal.h"

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/mp11/algorithm.hpp>
#include <format>

#include "base/atomic_files.h"
#include "base/errors.h"
#include "journal/codec.h"

namespace retrial {
namespace {

/// In the order of Event's alternatives.
constexpr std::array<std::string_view, std::variant_size_v<Event>> kEventNames = {
    "trial-started", "run-started", "attempt", "late-commit", "run-ended",
    "dead-letter",   "refused",     "mark",    "trial-ended", "config-match"};

Event ParseEvent(std::string_view line) {
  std::array<unsigned char, 8192> arena;
  boost::json::monotonic_resource storage(arena.data(), arena.size());
  const boost::json::value json = boost::json::parse(line, &storage);
  const std::string_view name = json.at("event").as_string();
  const size_t index = std::ranges::find(kEventNames, name) - kEventNames.begin();
  if (index == kEventNames.size()) throw std::invalid_argument("unknown event");
  Event event;
  boost::mp11::mp_with_index<kEventNames.size()>(
      index, [&](auto alternative) { ReadJson(json, event.emplace<alternative>()); });
  return event;
}

/// Reads only `format`, because the other members of a newer file may not match their types.
void RejectNewerFormat(std::string_view text, const Path& path) {
  boost::system::error_code error;
  const boost::json::value json = boost::json::parse(text, error);
  const auto* format = json.is_object() ? json.get_object().if_contains("format") : nullptr;
  if (format == nullptr || !format->is_int64() || format->get_int64() <= kFormatVersion) return;
  throw ConfigError({.file = path},
                    std::format("this is format {}, and this Retrial reads up to format {}",
                                format->get_int64(), kFormatVersion),
                    "upgrade Retrial");
}

constexpr const char* kRestoreHint = "restore the file from a copy, or run the audit again";

}  // namespace

// Flattening makes each member's name a constant, which is written with one instruction.
[[gnu::flatten]] void AppendEventLine(std::string& output, const Event& event) {
  JsonWriter writer(output);
  writer.WriteRaw(R"({"event":")", kEventNames[event.index()], "\",");
  std::visit([&](const auto& fields) { WriteJsonMembers(writer, fields); }, event);
  writer.WriteClosingBracket("}\n");
}

void JournalWriter::Write(const Event& event) {
  constexpr size_t kBatchBytes = 64 << 10;
  AppendEventLine(batch_, event);
  if (batch_.size() >= kBatchBytes) Flush();
}

void JournalWriter::Flush() {
  WriteAll(file_.get(), batch_);
  batch_.clear();
}

JournalReader::JournalReader(Path path) : path_(std::move(path)), file_(path_) {
  if (!file_) throw ConfigError({.file = path_}, "cannot read this journal", "check the path");
}

std::optional<Event> JournalReader::ReadNextEvent() {
  if (!std::getline(file_, line_) || file_.eof()) return std::nullopt;
  if (++line_number_ == 1) RejectNewerFormat(line_, path_);
  try {
    return ParseEvent(line_);
  } catch (const std::exception&) {
    throw ConfigError({path_, line_number_, 1}, "this line is not a journal event", kRestoreHint);
  }
}

void ReadJournal(const Path& path, const EventSink& sink) {
  JournalReader reader(path);
  while (const std::optional<Event> event = reader.ReadNextEvent()) sink(*event);
}

Path GetRotatedJournalPath(const Path& directory, int64_t segment_number) {
  return directory / std::format("journal.{:06}.jsonl", segment_number);
}

void SaveAuditRecord(const Path& path, const AuditRecord& record) {
  WriteFilesAtomically({{path, ToJson(record) + "\n"}});
}

AuditRecord LoadAuditRecord(const Path& path) {
  const std::string text = ReadUserFile(path, 256 << 20);
  RejectNewerFormat(text, path);
  try {
    AuditRecord record = FromJson<AuditRecord>(text);
    if (record.format < 1) throw std::invalid_argument("no format");
    return record;
  } catch (const std::exception&) {
    throw ConfigError({.file = path}, "this is not a valid audit record", kRestoreHint);
  }
}

}  // namespace retrial
