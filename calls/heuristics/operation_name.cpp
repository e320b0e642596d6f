#include "calls/heuristics/operation_name.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"

namespace retrial {
namespace {

struct NameWord {
  std::string text;                ///< In lower case.
  bool follows_separator = false;  ///< False at a camelCase boundary.
};

bool IsUpperCaseLetter(char character) { return character >= 'A' && character <= 'Z'; }

/// Splits the part after the last `.` or `/` at `_`, `-`, spaces and camelCase boundaries.
std::vector<NameWord> SplitUnqualifiedName(std::string_view name) {
  name.remove_prefix(name.find_last_of("./") + 1);
  std::vector<NameWord> words;
  bool follows_separator = true;
  char previous = '\0';
  for (const char character : name) {
    if (character == '_' || character == '-' || character == ' ') {
      follows_separator = true;
      continue;
    }
    if (follows_separator || (IsUpperCaseLetter(character) && !IsUpperCaseLetter(previous))) {
      words.push_back({.follows_separator = follows_separator});
    }
    words.back().text += ToLowerAscii(character);
    follows_separator = false;
    previous = character;
  }
  return words;
}

bool IsReadVerb(std::string_view word) {
  return IsOneOf(word,
                 {"get", "list", "search", "find", "fetch", "describe", "read", "lookup", "query"});
}

/// Write verbs that rarely name the object of a read.
bool IsUnambiguousWriteVerb(std::string_view word) {
  return IsOneOf(word, {"add", "append", "clear", "create", "delete", "destroy", "insert", "modify",
                        "mutation", "pop", "remove", "rename", "replace", "save", "send", "update",
                        "upsert", "write"});
}

bool IsWriteVerb(std::string_view word) {
  static constexpr std::string_view kVerbs[] = {
      "ack",      "acknowledge", "apply",   "approve", "archive", "assign", "book",    "buy",
      "cancel",   "charge",      "claim",   "close",   "consume", "copy",   "edit",    "execute",
      "import",   "increment",   "lock",    "mark",    "merge",   "move",   "notify",  "patch",
      "pay",      "post",        "publish", "purge",   "put",     "refund", "reserve", "reset",
      "schedule", "set",         "share",   "start",   "stop",    "store",  "submit",  "subscribe",
      "sync",     "transfer",    "upload"};
  return IsUnambiguousWriteVerb(word) || std::ranges::contains(kVerbs, word);
}

/// Whether the words after a read verb add a second action: `AndRemove`, `_user_and_notify`.
bool HasSecondAction(std::span<const NameWord> words) {
  bool has_object = false;
  for (size_t index = 0; index + 1 < words.size(); ++index) {
    if (!IsOneOf(words[index].text, {"and", "or", "then"})) {
      has_object = has_object || !IsOneOf(words[index].text, {"one", "all", "many"});
      continue;
    }
    // After an object the conjunction may join nouns. Before one it can only join verbs.
    const std::string& next = words[index + 1].text;
    const bool is_read_only =
        IsReadVerb(next) || IsOneOf(next, {"count", "filter", "rank", "rerank", "sort", "parse",
                                           "default", "else", "null", "none", "fail", "throw"});
    if (has_object ? IsWriteVerb(next) : !is_read_only) return true;
  }
  return false;
}

/// The words from the read verb on. Empty if the name does not describe a read.
std::span<const NameWord> FindReadPhrase(std::span<const NameWord> words) {
  const auto verb = std::ranges::find_if(words, IsReadVerb, &NameWord::text);
  if (verb == words.end() ||
      std::ranges::any_of(words.begin(), verb, IsWriteVerb, &NameWord::text)) {
    return {};
  }
  // `priceList` is a noun; `BatchGetItem` and `eth_getBalance` have a prefix.
  if (!verb->follows_separator &&
      !IsOneOf(std::prev(verb)->text, {"batch", "bulk", "multi", "transact", "admin"})) {
    return {};
  }
  const std::span phrase(verb, words.end());
  // The other read verbs are also nouns, as in `list_append`.
  const bool may_be_noun = !IsOneOf(verb->text, {"get", "describe"});
  if (may_be_noun && std::ranges::any_of(phrase, IsUnambiguousWriteVerb, &NameWord::text)) {
    return {};
  }
  return HasSecondAction(phrase.subspan(1)) ? std::span<const NameWord>() : phrase;
}

}  // namespace

bool IsReadOperationName(std::string_view name) {
  return name.ends_with(".info") || !FindReadPhrase(SplitUnqualifiedName(name)).empty();
}

bool IsReadEndpointName(std::string_view name) {
  // One word in lower case, as most paths end, names a collection.
  if (std::ranges::all_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; })) {
    return false;
  }
  const std::vector<NameWord> words = SplitUnqualifiedName(name);
  if (words.size() == 1) return name.contains('.') && IsReadOperationName(name);
  const std::span<const NameWord> phrase = FindReadPhrase(words);
  if (phrase.size() < 2) return false;
  const std::string& verb = phrase[0].text;
  const std::string& object = phrase[1].text;
  if (phrase[1].follows_separator) return verb == "get" && phrase.size() == words.size();
  // Compound nouns: `readReceipts`, `queryLogs`, `listItems`, `searchIndex`.
  if (verb == "list") {
    return !IsOneOf(object, {"item", "items", "entry", "entries", "member", "members"});
  }
  if (verb == "search") {
    return !IsOneOf(object, {"index", "indexes", "alert", "alerts", "job", "jobs"});
  }
  return !IsOneOf(verb, {"read", "query", "lookup"});
}

bool IsQueryEndpointName(std::string_view name) {
  return IsOneOf(name, {"search", "_search", "_msearch", "_count", "_mget", "query", "runQuery",
                        "lookup", "batchGet", "scroll"});
}

bool IsTextSearchName(std::string_view name) { return ToLower(name).contains("search"); }

}  // namespace retrial
