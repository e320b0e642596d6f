#include "scenarios/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <sstream>

#include "base/text.h"

namespace retrial {
namespace {

constexpr size_t kMaxYamlDepth = 64;
constexpr size_t kMaxYamlValueCount = 500'000;
constexpr size_t kMaxExpandedBytes = 4 * Yaml::kMaxFileBytes;

constexpr std::string_view kNoBreakSpace = "\u00a0";
constexpr const char* kNoBreakHint = "replace the no-break spaces with ordinary ones";

using NodePointer = std::shared_ptr<const Yaml::Node>;
using NodeType = Yaml::Node::Type;

/// Converts the 0-based `mark` of yaml-cpp to a 1-based location.
SourceLocation MakeSourceLocation(const std::string& file, const YAML::Mark& mark) {
  return {file, mark.line + 1, mark.column + 1};
}

/// Builds the tree from parser events, so that limits are enforced before memory is allocated. An
/// alias shares its anchor's node, but counts towards the limits as a copy.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& file) : file_(file) {}

  NodePointer root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // On a stray comma, yaml-cpp reports empty documents in an infinite loop.
    if (mark.pos == std::exchange(document_start_, mark.pos)) {
      throw YAML::ParserException(mark, "unexpected character");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    OpenNode(NodeType::kAbsent, mark, "", anchor);
    CloseNode();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Yaml::Node& node = OpenNode(NodeType::kScalar, mark, tag, anchor);
    AddExpandedSize(mark, 0, text.size(), 0);
    if (EscapeInvalidUtf8(text) != text) {
      throw ConfigError(GetNodeLocation(node), "this text is not UTF-8", "save the file as UTF-8");
    }
    node.text = text;
    node.is_quoted = tag != "?";
    if (!node.is_quoted) RejectTypographicCharacters(node);
    CloseNode();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw ConfigError(MakeSourceLocation(file_, mark),
                        "this alias refers to a value that contains it",
                        "put the anchor on a separate value");
    }
    const Subtree& anchored = found->second;
    AddExpandedSize(mark, anchored.value_count, anchored.byte_count, anchored.height);
    AttachToParent(anchored);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    OpenNode(NodeType::kList, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    OpenNode(NodeType::kMap, mark, tag, anchor);
  }
  void OnSequenceEnd() override { CloseNode(); }
  void OnMapEnd() override { CloseNode(); }

 private:
  /// A value and its size with every alias expanded. Until it is closed, `value_count` and
  /// `byte_count` hold the file's totals from when it was opened.
  struct Subtree {
    std::shared_ptr<Yaml::Node> node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t value_count = 0;
    size_t byte_count = 0;
    size_t height = 1;
  };

  SourceLocation GetNodeLocation(const Yaml::Node& node) const {
    return {file_, node.line, node.column};
  }

  /// Curly quotes and no-break spaces look like YAML syntax, but would become part of the value.
  void RejectTypographicCharacters(const Yaml::Node& node) const {
    const std::string& text = node.text;
    if ((text.starts_with("“") && text.ends_with("”")) ||
        (text.starts_with("‘") && text.ends_with("’"))) {
      throw ConfigError(GetNodeLocation(node), "this text is in curly quotes",
                        "use straight ones: \" or '");
    }
    if (text.starts_with(kNoBreakSpace) || text.ends_with(kNoBreakSpace) ||
        text.starts_with("-\u00a0") || text.contains(":\u00a0")) {
      throw ConfigError(GetNodeLocation(node), "a no-break space is not a space in YAML",
                        kNoBreakHint);
    }
  }

  void AddExpandedSize(const YAML::Mark& mark, size_t value_count, size_t byte_count,
                       size_t height) {
    if (open_subtrees_.size() + height > kMaxYamlDepth) {
      throw ConfigError(MakeSourceLocation(file_, mark),
                        std::format("values are nested more than {} deep", kMaxYamlDepth),
                        "flatten them");
    }
    value_count_ += value_count;
    byte_count_ += byte_count;
    if (value_count_ <= kMaxYamlValueCount && byte_count_ <= kMaxExpandedBytes) return;
    throw ConfigError(MakeSourceLocation(file_, mark),
                      "with its aliases expanded, the file is over 500,000 values or 64 MiB",
                      "use fewer aliases, or split the file");
  }

  Yaml::Node& OpenNode(NodeType type, const YAML::Mark& mark, const std::string& tag,
                       YAML::anchor_t anchor) {
    // Ignoring another tool's `!include` or `!env` would read its argument as the value.
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      throw ConfigError(MakeSourceLocation(file_, mark),
                        std::format("unknown tag '{}'", TruncateUtf8(tag, 60)),
                        "write the value itself, and put quotes around text that starts with !");
    }
    AddExpandedSize(mark, 1, 0, 1);
    const Yaml::Node node = {.type = type, .line = mark.line + 1, .column = mark.column + 1};
    open_subtrees_.push_back(
        {std::make_shared<Yaml::Node>(node), anchor, value_count_ - 1, byte_count_});
    return *open_subtrees_.back().node;
  }

  void CloseNode() {
    Subtree closed = std::move(open_subtrees_.back());
    open_subtrees_.pop_back();
    closed.value_count = value_count_ - closed.value_count;
    closed.byte_count = byte_count_ - closed.byte_count;
    if (closed.node->type == NodeType::kMap) BuildMapEntries(*closed.node);
    if (closed.anchor != YAML::NullAnchor) anchors_[closed.anchor] = closed;
    AttachToParent(closed);
  }

  void AttachToParent(const Subtree& value) {
    if (!open_subtrees_.empty()) {
      open_subtrees_.back().node->items.push_back(value.node);
      open_subtrees_.back().height = std::max(open_subtrees_.back().height, value.height + 1);
      return;
    }
    if (value.node->type == NodeType::kAbsent) return;
    if (root_->type != NodeType::kAbsent) {
      throw ConfigError(GetNodeLocation(*value.node),
                        "the file contains more than one YAML document",
                        "remove the '---' line, or put each document in a separate file");
    }
    root_ = value.node;
  }

  /// The parser reports a map's keys and values as alternating items.
  void BuildMapEntries(Yaml::Node& map) const {
    const std::vector<NodePointer> items = std::exchange(map.items, {});
    std::set<std::string_view> seen_keys;
    std::vector<NodePointer> merged_maps;
    for (size_t index = 0; index + 1 < items.size(); index += 2) {
      const NodePointer& key = items[index];
      const NodePointer& value = items[index + 1];
      if (key->type != NodeType::kScalar) {
        throw ConfigError(GetNodeLocation(*key), "a key must be plain text",
                          "put quotes around text that has braces");
      }
      if (key->text == "<<" && !key->is_quoted) {
        if (value->type != NodeType::kList) merged_maps.push_back(value);
        merged_maps.insert(merged_maps.end(), value->items.begin(), value->items.end());
      } else if (seen_keys.insert(key->text).second) {
        map.entries.push_back({key, value});
      } else {
        throw ConfigError(GetNodeLocation(*key),
                          std::format("the key '{}' appears twice", TruncateUtf8(key->text, 60)),
                          "keep one");
      }
    }
    for (const NodePointer& other : merged_maps) {
      if (other->type != NodeType::kMap) {
        throw ConfigError(GetNodeLocation(*other), "'<<' merges maps only", "write '<<: *name'");
      }
      for (const auto& entry : other->entries) {
        if (seen_keys.insert(entry.key->text).second) map.entries.push_back(entry);
      }
    }
  }

  const std::string& file_;
  NodePointer root_ = std::make_shared<Yaml::Node>(Yaml::Node{.line = 1, .column = 1});
  std::vector<Subtree> open_subtrees_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  int document_start_ = -1;
  size_t value_count_ = 0;
  size_t byte_count_ = 0;
};

/// yaml-cpp buffers a complete `[...]` or `{...}` before its first event, which bypasses the
/// limits.
void CheckLookaheadLimit(const std::string& text, const std::string& file) {
  const size_t indicator_count = std::ranges::count_if(
      text, [](char byte) { return byte == ',' || byte == ':' || byte == '[' || byte == '{'; });
  if (indicator_count <= kMaxYamlValueCount) return;
  throw ConfigError({.file = file}, "the file has over 500,000 commas, colons and brackets",
                    "split it, or check that it is the file you meant");
}

std::string GetSyntaxHint(const std::string& text, const YAML::Exception& error) {
  if (ContainsAny(error.msg, {"anchor", "alias"})) {
    return "put quotes around text that starts with * or &";
  }
  if (error.msg.contains("escape")) return "put single quotes around text that has a backslash";
  if (text.contains("```")) return "remove the ``` lines";
  if (text.contains(kNoBreakSpace)) return kNoBreakHint;
  if (text.contains("\n\t")) return "indent with spaces, not tabs";
  return "check the indentation, quotes and brackets here and on the line before";
}

}  // namespace

NodePointer ParseYamlTree(const std::string& text, const std::string& file) {
  CheckLookaheadLimit(text, file);
  try {
    // A lone CR ends a line in YAML, but not in yaml-cpp.
    std::istringstream input(text.contains("\n") ? text : ReplaceAll(text, "\r", "\n"));
    YAML::Parser parser(input);
    TreeBuilder builder(file);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.root();
  } catch (const YAML::Exception& error) {
    throw ConfigError(MakeSourceLocation(file, error.mark), "this is not valid YAML: " + error.msg,
                      GetSyntaxHint(text, error));
  }
}

}  // namespace retrial
