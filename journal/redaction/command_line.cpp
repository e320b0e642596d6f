#include "journal/redaction/command_line.h"

#include "base/text.h"
#include "journal/redaction/ascii.h"
#include "journal/redaction/secret_names.h"
#include "journal/redaction/token_patterns.h"

namespace retrial {
namespace {

/// Whether `argument` is a flag, and not a value that starts with a hyphen.
bool IsFlag(std::string_view argument) {
  if (!argument.starts_with("--")) return argument.starts_with('-') && argument.size() <= 2;
  const std::string_view name = argument.substr(0, argument.find('='));
  return std::ranges::all_of(name, [](char byte) { return ascii::IsLower(byte) || byte == '-'; });
}

bool IsBooleanFlag(std::string_view name) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"--no-", "--skip-", "--disable-", "--ask-"},
      [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Returns the secrets in the value of the flag or variable `name`, which is the suffix of
/// `argument` from `offset`.
SecretSpans FindNamedArgumentSpans(std::string_view name, std::string_view argument,
                                   size_t offset) {
  if (offset == argument.size() || IsBooleanFlag(name)) return {};
  if (IsSecretVariable(name, argument.substr(offset)) || name == "--key")
    return {{offset, argument.size()}};
  SecretSpans spans;
  if (IsOneOf(name, {"-u", "--user", "--proxy-user"})) {
    // An API key is often the user name, with an empty password.
    const size_t colon = argument.find(':', offset);
    if (colon == std::string_view::npos) return {};
    spans.push_back(colon + 1 < argument.size() ? SecretSpan{colon + 1, argument.size()}
                                                : SecretSpan{offset, colon});
  } else if (IsWebhookVariableName(name)) {
    FindWebhookTokens(argument, spans);
  }
  std::erase_if(spans, [](SecretSpan span) { return span.empty(); });
  return spans;
}

SecretSpans FindArgumentSpans(std::string_view previous, std::string_view argument) {
  if (previous.starts_with('-') && std::ranges::all_of(previous, ascii::IsNameCharacter) &&
      !IsFlag(argument)) {
    SecretSpans spans = FindNamedArgumentSpans(previous, argument, 0);
    if (!spans.empty()) return spans;
  }
  // `--token=VALUE`, `TOKEN=VALUE` and `--env=TOKEN=VALUE`
  for (size_t begin = 0;;) {
    const size_t end = ascii::SkipForward(argument, begin, ascii::IsNameCharacter);
    if (ascii::GetByte(argument, end) != '=') break;
    SecretSpans spans =
        FindNamedArgumentSpans(argument.substr(begin, end - begin), argument, end + 1);
    if (!spans.empty()) return spans;
    begin = end + 1;
  }
  const bool has_attached_user = argument.starts_with("-u") && !argument.contains('=');
  return has_attached_user ? FindNamedArgumentSpans("-u", argument, 2) : SecretSpans();
}

}  // namespace

bool IsWebhookVariableName(std::string_view name) {
  const std::string words = "_" + ReplaceAll(ToLower(name), "-", "_");
  return ContainsAny(words, {"hook", "_ping_url", "heartbeat", "healthcheck", "_alert_url",
                             "_notify_url", "_ntfy"});
}

std::vector<ShellWord> SplitShellWords(std::string_view script) {
  std::vector<ShellWord> words(1);
  char open_quote = 0;
  for (size_t offset = 0; offset < script.size(); ++offset) {
    const char byte = script[offset];
    if (open_quote == 0 ? ascii::IsQuote(byte) : byte == open_quote) {
      open_quote = open_quote == 0 ? byte : '\0';
    } else if (open_quote == 0 && std::string_view(" \t\r\n;|&()<>").contains(byte)) {
      if (!words.back().value.empty()) words.emplace_back();
    } else {
      const bool is_escape =
          byte == '\\' && offset + 1 < script.size() &&
          (open_quote == 0 ||
           (open_quote == '"' && std::string_view("\"\\$`").contains(script[offset + 1])));
      if (is_escape) ++offset;
      words.back().value += script[offset];
      words.back().source_offsets.push_back(offset);
    }
  }
  if (words.back().value.empty()) words.pop_back();
  return words;
}

std::vector<ArgumentSecret> FindArgumentSecrets(std::span<const std::string> command,
                                                size_t index) {
  const std::string_view argument = command[index];
  const std::string_view previous = index == 0 ? std::string_view() : command[index - 1];
  std::vector<ArgumentSecret> secrets;
  // `TOKEN=x program` is a script, and only the first word is the variable's value.
  if (!IsOneOf(previous, {"-c", "-ec", "-lc", "--setup", "--reset"}) || !argument.contains(' ')) {
    for (const SecretSpan span : FindArgumentSpans(previous, argument)) {
      secrets.push_back({span, std::string(span.GetText(argument))});
    }
  }
  if (!secrets.empty() || !argument.contains(' ')) return secrets;
  const std::vector<ShellWord> words = SplitShellWords(argument);
  std::string_view previous_word;
  for (const ShellWord& word : words) {
    for (const SecretSpan span : FindArgumentSpans(previous_word, word.value)) {
      const size_t begin = word.source_offsets[span.begin];
      const bool is_expansion =
          argument[begin] == '$' && ascii::GetByte(argument, begin - 1) != '\'';
      if (is_expansion) continue;
      secrets.push_back(
          {{begin, word.source_offsets[span.end - 1] + 1}, std::string(span.GetText(word.value))});
    }
    previous_word = word.value;
  }
  return secrets;
}

}  // namespace retrial
