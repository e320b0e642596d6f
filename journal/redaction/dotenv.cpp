#include "journal/redaction/dotenv.h"

#include <re2/re2.h>

#include <format>
#include <set>

#include "base/text.h"
#include "journal/redaction/ascii.h"
#include "journal/redaction/command_line.h"
#include "journal/redaction/escapes.h"

namespace retrial {
namespace {

constexpr uintmax_t kMaxDotenvFileSize = 4 << 20;
constexpr size_t kMaxInterpolatedSize = 64 << 10;

/// Returns `content` as UTF-8 with LF line endings and no byte-order mark.
std::string NormalizeDotenvText(std::string_view content) {
  std::string text;
  const bool is_little_endian = content.starts_with("\xFF\xFE");
  if (is_little_endian || content.starts_with("\xFE\xFF")) {
    // The default of Windows PowerShell. Code units go through the JSON decoder for surrogates.
    std::string escaped;
    for (size_t offset = 2; offset + 1 < content.size(); offset += 2) {
      escaped += std::format("\\u{:02x}{:02x}",
                             static_cast<uint8_t>(content[offset + size_t{is_little_endian}]),
                             static_cast<uint8_t>(content[offset + size_t{!is_little_endian}]));
    }
    text = DecodedText(EscapeScheme::kBackslash, escaped).text();
  } else {
    text = content.substr(content.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  }
  return ReplaceAll(ReplaceAll(std::move(text), "\r\n", "\n"), "\r", "\n");
}

/// Expands `$NAME`, `${NAME}` and `${NAME:-DEFAULT}`. An undefined name stays as it is.
std::string InterpolateVariables(std::string_view value, const Environment& environment) {
  static const RE2 kReference(R"(([^$]*)(\$\{(\w+)(?::?-([^}]*))?\}|\$(\w*)))", RE2::Latin1);
  re2::StringPiece input(value.data(), value.size());
  std::string result, prefix, reference, braced_name, default_value, name;
  while (
      result.size() < kMaxInterpolatedSize &&
      RE2::Consume(&input, kReference, &prefix, &reference, &braced_name, &default_value, &name)) {
    const auto variable = environment.find(braced_name + name);
    const std::string& fallback = default_value.empty() ? reference : default_value;
    Append(result, prefix, variable == environment.end() ? fallback : variable->second);
  }
  return result.append(input.data(), input.size());
}

/// Returns the offset of the quote that closes the one at `offset`, or npos.
size_t FindClosingDotenvQuote(std::string_view text, size_t offset) {
  const char quote = text[offset];
  for (size_t end = offset + 1; end < text.size(); ++end) {
    if (text[end] == quote) {
      // Otherwise the quote opens the value of a later line, and this one is unterminated.
      const char next = ascii::GetByte(text, end + 1);
      const bool is_multiline = text.substr(offset, end - offset).contains('\n');
      return is_multiline && ascii::IsAlphanumeric(next) ? std::string_view::npos : end;
    }
    if (text[end] == '\\' && ascii::GetByte(text, end + 2) != '\n') ++end;
  }
  return std::string_view::npos;
}

/// Returns the possible values at `offset`, the most common interpretation first, and advances
/// `offset`.
std::vector<std::string> ParseDotenvValue(std::string_view text, size_t& offset) {
  const size_t begin = offset;
  const bool is_quoted = std::string_view("\"'`").contains(ascii::GetByte(text, begin));
  const size_t quote_end = is_quoted ? FindClosingDotenvQuote(text, begin) : std::string_view::npos;
  const bool is_closed = quote_end != std::string_view::npos;
  offset = std::min(text.find('\n', is_closed ? quote_end : begin), text.size());
  const std::string_view line = Trim(text.substr(begin, offset - begin));
  std::vector<std::string> values;
  if (is_closed) {
    const std::string_view content = text.substr(begin + 1, quote_end - begin - 1);
    values = {std::string(content), DecodedText(EscapeScheme::kBackslash, content).text(),
              ReplaceAll(std::string(content), "\\n", "\n")};
  } else {
    const std::string_view content = line.substr(is_quoted ? 1 : 0);
    const size_t comment = std::min(content.find(" #"), content.find("\t#"));
    if (content.starts_with("# ")) return {""};
    values = {std::string(Trim(content.substr(0, comment))),
              std::string(Trim(content.substr(0, content.find('#')))), std::string(content)};
  }
  // A shell joins `'a'\''b'` and removes backslashes. More words mean that it is not shell syntax.
  const std::vector<ShellWord> words = SplitShellWords(line);
  if (words.size() == 1 || (words.size() > 1 && words[1].value.starts_with('#'))) {
    values.push_back(words[0].value);
  }
  return values;
}

bool IsDotenvFileName(std::string_view name) {
  return name.starts_with(".env") || name.ends_with(".env") || name.contains(".env.") ||
         IsOneOf(name, {".flaskenv", ".dev.vars", ".secrets"});
}

bool IsDotenvTemplateName(std::string_view name) {
  return ContainsAny(ToLower(name), {"example", "sample", "template", ".dist", ".tpl", ".tmpl"}) ||
         name.ends_with(".js") || name.ends_with(".ts") || name.ends_with(".py");
}

/// Adds the dotenv files in `directory`, and down to `depth` levels below it, to `files`.
void ListDotenvFiles(const Path& directory, int depth, std::set<Path>& files) {
  constexpr size_t kMaxEntryCount = 10'000;
  std::error_code error;
  std::filesystem::directory_iterator entry(directory, error);
  for (size_t count = 0; entry != std::filesystem::end(entry) && count < kMaxEntryCount;
       entry.increment(error), ++count) {
    const std::string name = entry->path().filename();
    if (IsDotenvFileName(name) && !IsDotenvTemplateName(name)) files.insert(entry->path());
    if (depth > 0 && !name.starts_with('.') && name != "node_modules" &&
        !entry->is_symlink(error) && entry->is_directory(error)) {
      ListDotenvFiles(entry->path(), depth - 1, files);
    }
  }
  files.insert(directory / ".env");  // In case kMaxEntryCount was reached.
}

/// Whether a flag or variable named `name` holds the path of a dotenv file.
bool IsDotenvPathOption(std::string_view name) {
  return ContainsAny(ToLower(name), {"env-file", "env_file", "envfile", "dotenv"});
}

}  // namespace

std::vector<DotenvEntry> ParseDotenv(std::string_view content, Environment environment) {
  static const RE2 kAssignment(
      R"([ \t]*(?:(?:export|set|declare -x)[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*)", RE2::Latin1);
  const std::string text = NormalizeDotenvText(content);
  std::vector<DotenvEntry> entries;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    re2::StringPiece input(text.data() + offset, text.size() - offset);
    DotenvEntry entry;
    if (!RE2::Consume(&input, kAssignment, &entry.name)) {
      offset = std::min(text.find('\n', offset), text.size());
      continue;
    }
    offset = input.data() - text.data();
    std::vector<std::string> values = ParseDotenvValue(text, offset);
    std::string interpolated = InterpolateVariables(values.front(), environment);
    // A value that is only a reference is not itself a secret.
    if (values.front().starts_with("${") && values.front().ends_with('}')) values.clear();
    values.push_back(interpolated);
    environment[entry.name] = std::move(interpolated);
    for (std::string& value : values) {
      if (!std::ranges::contains(entry.values, value)) entry.values.push_back(std::move(value));
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<Path> FindDotenvFiles(const Path& directory, std::span<const std::string> command,
                                  const Environment& environment) {
  std::set<Path> files;
  ListDotenvFiles(directory, /*depth=*/1, files);
  // python-dotenv and direnv search the ancestors too.
  for (Path ancestor = directory; ancestor.has_relative_path();) {
    ancestor = ancestor.parent_path();
    files.insert({ancestor / ".env", ancestor / ".env.local", ancestor / ".envrc"});
  }
  std::vector<std::string> words;
  for (const std::string& argument : command) {
    words.push_back(argument);
    if (!argument.contains(' ')) continue;
    for (ShellWord& word : SplitShellWords(argument)) words.push_back(std::move(word.value));
  }
  std::error_code error;
  std::string_view previous;
  for (const std::string& word : words) {
    const size_t equals = word.rfind('=');
    const Path path = directory / word.substr(equals + 1);
    const std::string_view option =
        equals == std::string::npos ? previous : std::string_view(word).substr(0, equals);
    if (IsDotenvPathOption(option) || IsOneOf(option, {"source", "."}) ||
        IsDotenvFileName(path.filename().string())) {
      files.insert(path);
    } else if (word.contains('/') && std::filesystem::is_regular_file(path, error)) {
      ListDotenvFiles(path.parent_path(), /*depth=*/0, files);  // Beside the script.
    }
    previous = word;
  }
  for (const auto& [name, value] : environment) {
    if (IsDotenvPathOption(name)) files.insert(directory / value);
  }
  // file_size() fails for a FIFO, whose data a read would take from the job.
  std::erase_if(files, [&](const Path& file) {
    return std::filesystem::file_size(file, error) > kMaxDotenvFileSize;
  });
  return {files.begin(), files.end()};
}

}  // namespace retrial
