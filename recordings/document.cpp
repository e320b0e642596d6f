#include "recordings/document.h"

#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <format>
#include <map>
#include <sstream>

#include "base/errors.h"
#include "base/text.h"
#include "calls/request.h"

namespace retrial {
namespace {

constexpr size_t kMaxDocumentDepth = 256;
constexpr size_t kMaxAliasedBytes = 64 << 20;

/// A browser that truncates a body may split a surrogate pair, which Boost.JSON then rejects.
void ReplaceLoneSurrogates(std::string& text) {
  static const RE2 kSurrogatePair(R"((?i)\\ud[89ab]\w\w\\ud[c-f]\w\w)");
  static const RE2 kLoneSurrogate(R"((?i)\\ud[89a-f]\w\w)");
  constexpr size_t kEscapeSize = 6;
  for (size_t offset = text.find('\\'); offset != std::string::npos;
       offset = text.find('\\', offset + 2)) {
    if (text.compare(offset, 2, "\\u") != 0) continue;
    if (RE2::FullMatch(text.substr(offset, 2 * kEscapeSize), kSurrogatePair)) {
      offset += kEscapeSize;
    } else if (RE2::FullMatch(text.substr(offset, kEscapeSize), kLoneSurrogate)) {
      text.replace(offset, kEscapeSize, "\\ufffd");
    }
  }
}

SourceLocation GetSourceLocation(std::string_view text, size_t offset, const Path& file) {
  const std::string_view before = text.substr(0, offset);
  return {file, static_cast<int>(std::ranges::count(before, '\n') + 1),
          static_cast<int>(before.size() - before.rfind('\n'))};
}

class YamlToJson : public YAML::EventHandler {
 public:
  explicit YamlToJson(const Path& file) : file_(file) {}

  json::value TakeRoot() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents endlessly without advancing.
    if (mark.pos == std::exchange(document_start_, mark.pos)) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t anchor) override {
    AddValue(nullptr, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // An alias inside its own anchor resolves to null.
    const AnchoredValue& anchored = anchors_[anchor];
    aliased_bytes_ += anchored.byte_count;
    if (aliased_bytes_ > kMaxAliasedBytes ||
        open_containers_.size() + anchored.depth > kMaxDocumentDepth) {
      ThrowError(mark, "with its aliases expanded, the file is too large or too deep",
                 "use $ref for repeated values");
    }
    AddValue(anchored.value, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    AddValue(tag == "?" && !IsExpectingKey() ? ParsePlainScalar(text) : json::value(text), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    OpenContainer(json::array(), mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    OpenContainer(json::object(), mark, anchor);
  }
  void OnSequenceEnd() override { CloseContainer(); }
  void OnMapEnd() override { CloseContainer(); }

 private:
  struct Container {
    json::value value;
    YAML::anchor_t anchor;
    std::optional<std::string> key;
  };
  struct AnchoredValue {
    json::value value;
    size_t byte_count = 0;
    size_t depth = 0;
  };

  static json::value ParsePlainScalar(const std::string& text) {
    if (IsOneOf(text, {"true", "True", "TRUE"})) return true;
    if (IsOneOf(text, {"false", "False", "FALSE"})) return false;
    if (text.find_first_of("-0123456789") == 0) {
      if (json::value number = ParseJsonOrNull(text); number.is_number()) return number;
    }
    return json::value(text);
  }

  static void MeasureValue(const json::value& value, size_t depth, AnchoredValue& anchored) {
    anchored.depth = std::max(anchored.depth, depth);
    anchored.byte_count += sizeof value + (value.is_string() ? value.get_string().size() : 0);
    for (const auto& field : GetFields(value)) {
      anchored.byte_count += field.key().size();
      MeasureValue(field.value(), depth + 1, anchored);
    }
    if (!value.is_array()) return;
    for (const json::value& item : value.get_array()) MeasureValue(item, depth + 1, anchored);
  }

  [[noreturn]] void ThrowError(const YAML::Mark& mark, const std::string& cause,
                               const std::string& hint) const {
    throw ConfigError({file_, mark.line + 1, mark.column + 1}, cause, hint);
  }

  bool IsExpectingKey() const {
    return !open_containers_.empty() && open_containers_.back().value.is_object() &&
           !open_containers_.back().key;
  }

  void OpenContainer(json::value empty, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_containers_.size() >= kMaxDocumentDepth) {
      ThrowError(mark, std::format("values are nested more than {} deep", kMaxDocumentDepth),
                 "use $ref for the inner ones");
    }
    open_containers_.push_back({std::move(empty), anchor});
  }

  void CloseContainer() {
    Container closed = std::move(open_containers_.back());
    open_containers_.pop_back();
    AddValue(std::move(closed.value), closed.anchor);
  }

  void AddValue(json::value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      AnchoredValue& anchored = anchors_[anchor] = {value};
      MeasureValue(value, 0, anchored);
    }
    if (open_containers_.empty()) {
      root_ = std::move(value);
    } else if (IsExpectingKey()) {
      open_containers_.back().key = FormatJsonAsText(value);
    } else if (json::array* items = open_containers_.back().value.if_array()) {
      items->push_back(std::move(value));
    } else {
      SetMember(open_containers_.back().value.get_object(),
                *std::exchange(open_containers_.back().key, {}), std::move(value));
    }
  }

  static void SetMember(json::object& map, const std::string& key, json::value value) {
    if (key != "<<") {
      map[key] = std::move(value);
      return;
    }
    for (const auto& field : GetFields(value)) map.emplace(field.key(), field.value());
    if (!value.is_array()) return;
    for (json::value& merged : value.get_array()) SetMember(map, key, std::move(merged));
  }

  const Path& file_;
  json::value root_;
  std::vector<Container> open_containers_;
  std::map<YAML::anchor_t, AnchoredValue> anchors_;
  size_t aliased_bytes_ = 0;
  int document_start_ = -1;
};

}  // namespace

json::value ParseJsonDocument(std::string text, const Path& file) {
  json::parse_options options;
  options.max_depth = kMaxDocumentDepth;
  options.allow_comments = options.allow_trailing_commas = options.allow_invalid_utf8 = true;
  json::parser parser({}, options);
  boost::system::error_code error;
  const auto parse = [&] {
    parser.reset(json::make_shared_resource<json::monotonic_resource>());
    return parser.write(text, error);
  };
  size_t parsed_byte_count = parse();
  if (error) {
    ReplaceLoneSurrogates(text);
    parsed_byte_count = parse();
  }
  if (!error) return parser.release();
  if (Trim(text).empty()) throw ConfigError({.file = file}, "the file is empty", "save it again");
  if (error == json::error::incomplete) {
    throw ConfigError(GetSourceLocation(text, parsed_byte_count, file),
                      "the file ends in the middle of its JSON",
                      "the file is truncated; save it again");
  }
  throw ConfigError(GetSourceLocation(text, parsed_byte_count, file),
                    "this is not valid JSON: " + error.message(),
                    "check the quotes, commas and brackets here, or save the file again");
}

json::value ParseJsonOrYamlDocument(std::string text, const Path& file) {
  if (Trim(text).starts_with('{') || Trim(text).empty() || file.extension() == ".json") {
    return ParseJsonDocument(std::move(text), file);
  }
  if (!text.contains("\n")) std::ranges::replace(text, '\r', '\n');
  try {
    std::istringstream input(std::move(text));
    YAML::Parser parser(input);
    YamlToJson builder(file);
    json::value root;
    do {
      if (!parser.HandleNextDocument(builder)) break;
      root = builder.TakeRoot();
    } while (root.is_null() && parser);
    return root;
  } catch (const YAML::Exception& error) {
    throw ConfigError({file, error.mark.line + 1, error.mark.column + 1},
                      "this is not valid YAML: " + error.msg,
                      "check the indentation, quotes and brackets here and on the line before");
  }
}

}  // namespace retrial
