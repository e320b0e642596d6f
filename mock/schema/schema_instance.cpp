#include "mock/schema/schema_instance.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "mock/schema/schema_scalars.h"

namespace retrial::dialects {
namespace {

/// From this depth on, only required values are generated, which terminates recursive schemas.
constexpr int kRequiredOnlyDepth = 5;
constexpr int kMaxSchemaDepth = 32;
constexpr int kMaxStepCount = 20000;

bool HasKeyword(const json::value& schema, std::string_view keyword) {
  return GetFields(schema).contains(keyword);
}

/// On a conflict, `schema` wins, except that objects and `required` lists are merged.
void MergeSchema(json::object& schema, const json::value& other) {
  for (const auto& keyword : GetFields(other)) {
    const auto [entry, is_new] = schema.emplace(keyword.key(), keyword.value());
    json::value& existing = entry->value();
    if (is_new) continue;
    if (existing.is_object()) {
      MergeSchema(existing.get_object(), keyword.value());
    } else if (keyword.key() == "required" && existing.is_array()) {
      for (const json::value& name : GetItemsAt(other, "required"))
        existing.get_array().push_back(name);
    }
  }
}

enum class InstancePurpose { kModel, kResponse, kFinishedResponse };

class InstanceGenerator {
 public:
  InstanceGenerator(const json::value& root, InstancePurpose purpose)
      : root_(root), purpose_(purpose) {}

  json::value MakeValue(const json::value& raw_schema, const std::string& name, int depth,
                        int64_t variant) {
    if (++step_count_ > kMaxStepCount || depth > kMaxSchemaDepth) return nullptr;
    const json::value schema = FlattenSchema(raw_schema, depth, 0);
    if (HasKeyword(schema, "const")) return GetValueAt(schema, "const");
    if (const json::value* finished = FindFinishedState(schema, name)) return *finished;
    if (purpose_ != InstancePurpose::kModel && variant == 0 &&
        !GetValueAt(schema, "example").is_null()) {
      return GetValueAt(schema, "example");
    }
    if (const json::value& default_value = GetValueAt(schema, "default");
        variant == 0 && IsNonEmpty(default_value)) {
      return default_value;
    }
    for (const char* keyword : {"enum", "examples"}) {
      const json::array& choices = GetItemsAt(schema, keyword);
      if (!choices.empty()) return choices[variant % choices.size()];
    }
    const std::string type = InferType(schema, depth);
    if (type == "object") return MakeObject(schema, depth, variant);
    if (type == "array") return MakeArray(schema, name, depth);
    if (type == "integer" || type == "number")
      return GenerateNumber(schema, type == "integer", variant);
    if (type == "boolean") return GenerateBoolean(name, variant);
    if (type == "null") return nullptr;
    return json::string(GenerateString(schema, name, variant));
  }

 private:
  static bool IsNonEmpty(const json::value& value) {
    return !value.is_null() && !IsOneOf(SerializeJson(value), {"[]", "{}", "\"\""});
  }

  const json::value* FindFinishedState(const json::value& schema, const std::string& name) const {
    static const RE2 kFinished("(?i)(.*_)?(succe.*|complete.*|done|finished|ok|ready)");
    if (purpose_ != InstancePurpose::kFinishedResponse ||
        !ContainsAny(ToLower(name), {"status", "state"}))
      return nullptr;
    for (const json::value& state : GetItemsAt(schema, "enum")) {
      if (RE2::FullMatch(FormatJsonAsText(state), kFinished)) return &state;
    }
    return nullptr;
  }

  /// Resolves `$ref`, merges `allOf`, and selects one alternative of `anyOf` or `oneOf`.
  json::value FlattenSchema(const json::value& raw_schema, int depth, int hop_count) {
    json::object schema = GetFields(raw_schema);
    if (hop_count > kMaxSchemaDepth || ++step_count_ > kMaxStepCount) return schema;
    const auto merge_part = [&](const json::value& part) {
      MergeSchema(schema, FlattenSchema(part, depth, hop_count + 1));
    };
    if (const std::string_view reference = GetStringAt(raw_schema, "$ref");
        reference.starts_with('#')) {
      boost::system::error_code error;
      if (const json::value* target = root_.find_pointer(reference.substr(1), error)) {
        merge_part(*target);
      }
    }
    for (const json::value& part : GetItemsAt(raw_schema, "allOf")) merge_part(part);
    for (const char* keyword : {"anyOf", "oneOf", "any_of"}) {
      const json::array& choices = GetItemsAt(raw_schema, keyword);
      if (!choices.empty()) merge_part(SelectAlternative(choices, depth));
    }
    return schema;
  }

  static const json::value& SelectAlternative(const json::array& choices, int depth) {
    const auto cost = [depth](const json::value& choice) {
      const std::string type = ToLower(GetStringAt(choice, "type"));
      if (HasKeyword(choice, "not")) return 3;  // Some generators use it to mean "absent".
      if (type == "null") return depth < kRequiredOnlyDepth ? 2 : -1;
      return depth >= kRequiredOnlyDepth && (type == "object" || HasKeyword(choice, "$ref")) ? 1
                                                                                             : 0;
    };
    return *std::ranges::min_element(choices, {}, cost);
  }

  static std::string InferType(const json::value& schema, int depth) {
    if (depth >= kRequiredOnlyDepth && IsTrueAt(schema, "nullable")) return "null";
    std::string type = ToLower(GetStringAt(schema, "type"));
    for (const json::value& listed_type : GetItemsAt(schema, "type")) {
      const bool is_null = listed_type == "null";
      if (type.empty() || (depth < kRequiredOnlyDepth ? type == "null" : is_null))
        type = FormatJsonAsText(listed_type);
    }
    if (!type.empty()) return type;
    if (HasKeyword(schema, "properties") || HasKeyword(schema, "required")) return "object";
    if (HasKeyword(schema, "items") || HasKeyword(schema, "prefixItems")) return "array";
    return HasKeyword(schema, "minimum") || HasKeyword(schema, "maximum") ? "number" : "string";
  }

  json::object MakeObject(const json::value& schema, int depth, int64_t variant) {
    const json::object& properties = GetFields(GetValueAt(schema, "properties"));
    const json::array& required = GetItemsAt(schema, "required");
    json::object instance;
    const auto add = [&](const std::string& name) {
      if (instance.contains(name)) return;
      const json::value* existing = properties.if_contains(name);
      instance[name] =
          MakeValue(existing != nullptr ? *existing : GetValueAt(schema, "additionalProperties"),
                    name, depth + 1, variant);
    };
    for (const json::value& name : required) add(FormatJsonAsText(name));

    if (purpose_ != InstancePurpose::kModel) {
      // Deep objects get optional properties only early on, which reserves steps for outer objects.
      for (const auto& property : properties) {
        const bool is_included =
            depth <= 2 || (depth < kRequiredOnlyDepth && step_count_ < kMaxStepCount / 4);
        if (is_included && !IsTrueAt(property.value(), "writeOnly") &&
            !ToLower(property.key()).starts_with("error")) {
          add(property.key());
        }
      }
      return instance;
    }

    // The model omits optional properties, unless all properties are optional.
    const size_t min_count = GetIntegerAt(schema, "minProperties", 0, 0, kMaxStepCount);
    const size_t target_count =
        required.empty() && depth < kRequiredOnlyDepth
            ? GetIntegerAt(schema, "maxProperties", kMaxStepCount, 0, kMaxStepCount)
            : min_count;
    for (const auto& property : properties) {
      if (instance.size() < target_count) add(property.key());
    }
    for (int number = 1; instance.size() < min_count && step_count_ <= kMaxStepCount; ++number)
      add("key" + std::to_string(number));
    return instance;
  }

  json::array MakeArray(const json::value& schema, const std::string& name, int depth) {
    const json::array& prefix_items =
        GetItemsAt(schema, HasKeyword(schema, "prefixItems") ? "prefixItems" : "items");
    const json::value& item_schema =
        GetValueAt(schema, HasKeyword(schema, "items") ? "items" : "contains");
    const int64_t min_count =
        std::max({GetIntegerAt(schema, "minItems", 0, 0, kMaxStepCount),
                  GetIntegerAt(schema, "min_items", 0, 0, kMaxStepCount), std::ssize(prefix_items),
                  int64_t{depth < kRequiredOnlyDepth ? 1 : 0}});
    const int64_t count =
        std::min(min_count, GetIntegerAt(schema, "maxItems", min_count, 0, kMaxStepCount));
    json::array items;
    for (int64_t index = 0; index < count && step_count_ <= kMaxStepCount; ++index) {
      items.push_back(index < std::ssize(prefix_items)
                          ? MakeValue(prefix_items[index], name, depth + 1, 0)
                          : MakeValue(item_schema, name, depth + 1, index));
    }
    return items;
  }

  const json::value& root_;
  InstancePurpose purpose_;
  int step_count_ = 0;
};

}  // namespace

json::value GenerateInstance(const json::value& schema) {
  return InstanceGenerator(schema, InstancePurpose::kModel).MakeValue(schema, "", 0, 0);
}

json::value GenerateResponseInstance(const json::value& schema, const json::value& document,
                                     bool is_finished) {
  return InstanceGenerator(document, is_finished ? InstancePurpose::kFinishedResponse
                                                 : InstancePurpose::kResponse)
      .MakeValue(schema, "", 0, 0);
}

}  // namespace retrial::dialects
