#include "calls/request_fingerprint.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <cmath>

#include "base/direct_mapped_cache.h"
#include "base/text.h"
#include "calls/heuristics/credential_field.h"
#include "calls/heuristics/failure_text.h"
#include "calls/heuristics/transport_header.h"
#include "calls/heuristics/volatile_field.h"

namespace retrial {
namespace {

/// The seed of a `FieldHash::name`, which keeps equal names in different parts of a request apart.
enum FieldLocation : uint64_t { kSegment = 1, kQuery, kHeader, kBody, kLine };

/// The properties of a field that depend only on its name.
struct FieldNameInfo {
  uint64_t hash = 0;
  bool is_ignored = false;
  bool is_credential = false;
  bool is_transport = false;
  bool is_annotation = false;
};

FieldNameInfo ClassifyFieldName(std::string_view name) {
  thread_local DirectMappedCache<FieldNameInfo> cache;
  const uint64_t hash = HashText(name);
  return cache.GetOrCompute(hash, [&] {
    return FieldNameInfo{hash, IsRetryMetadataName(name) || IsCredentialName(name),
                         IsCredentialName(name), IsTransportHeader(name), IsAnnotationField(name)};
  });
}

/// Returns the same hash for 1 and 1.0.
uint64_t HashScalar(const boost::json::value& value) {
  if (const auto* number = value.if_int64()) return CombineHashes(1, *number);
  if (const auto* number = value.if_uint64()) return CombineHashes(1, *number);
  if (const auto* number = value.if_double()) {
    const bool is_integer = std::abs(*number) < 0x1p62 && std::trunc(*number) == *number;
    return is_integer ? CombineHashes(1, static_cast<int64_t>(*number))
                      : CombineHashes(2, std::bit_cast<uint64_t>(*number));
  }
  return value.is_bool() ? CombineHashes(3, value.get_bool() ? 1 : 0) : 0;
}

class FingerprintBuilder {
 public:
  FingerprintBuilder(RequestFingerprint& fingerprint, bool is_comparable)
      : fingerprint_(fingerprint), is_comparable_(is_comparable) {}

  void AddText(uint64_t name, std::string_view text) {
    FieldHash& field = fingerprint_.fields.emplace_back(FieldHash{name, HashCombine(0, text)});
    field.mentions_failure = is_comparable_ && MentionsFailure(text);
    field.is_incidental =
        field.mentions_failure && IsIncidentalFailureMention(text, is_in_annotation_);
  }

  void AddBody(const Request& request) {
    if (request.body.empty()) return;
    if (!is_comparable_ && !request.GetHashedDocument().is_null()) {
      return AddBody(request, request.GetHashedDocument());
    }
    if (request.parsed_document) return AddBody(request, *request.parsed_document);
    // No dialect has parsed the body, so the document is temporary and can use the stack.
    std::array<unsigned char, 8192> arena;
    boost::json::monotonic_resource storage(arena.data(), arena.size());
    AddBody(request, ParseDocument(request, &storage));
  }

 private:
  void AddBody(const Request& request, const boost::json::value& document) {
    if (document.is_null()) return AddLines(request);
    AddLeaves(kBody, document);
    if (document.is_object() && document.get_object().contains("jsonrpc")) RemoveJsonRpcIds();
  }

  void AddLeaves(uint64_t name, const boost::json::value& value) {
    if (const auto* object = value.if_object()) {
      for (const auto& field : *object) {
        const FieldNameInfo name_info = ClassifyFieldName(field.key());
        if (name_info.is_credential) fingerprint_.body_has_credential = true;
        if (name_info.is_ignored) continue;
        const bool was_in_annotation =
            std::exchange(is_in_annotation_, is_in_annotation_ || name_info.is_annotation);
        AddLeaves(CombineHashes(name, name_info.hash), field.value());
        is_in_annotation_ = was_in_annotation;
      }
    } else if (const auto* array = value.if_array()) {
      for (size_t index = 0; index < array->size(); ++index) {
        AddLeaves(CombineHashes(name, index), (*array)[index]);
      }
    } else if (const auto* text = value.if_string()) {
      AddString(name, *text);
    } else {
      fingerprint_.fields.push_back({name, HashScalar(value)});
    }
  }

  /// A queue message is often a JSON object inside a string, with its own volatile fields.
  void AddString(uint64_t name, std::string_view text) {
    if (!text.starts_with('{')) return AddText(name, text);
    boost::system::error_code error;
    const boost::json::value nested = boost::json::parse(text, error);
    if (nested.is_object()) return AddLeaves(name, nested);
    AddText(name, text);
  }

  /// A JSON-RPC client assigns a new id and progress token to every request, including a retry.
  void RemoveJsonRpcIds() {
    const uint64_t id = HashCombine(kBody, "id");
    const uint64_t progress =
        HashCombine(HashCombine(HashCombine(kBody, "params"), "_meta"), "progressToken");
    std::erase_if(fingerprint_.fields, [&](const FieldHash& field) {
      return field.name == id || field.name == progress;
    });
  }

  /// Adds one field per line of a body that is not a document. Omits multipart boundaries, which
  /// are random.
  void AddLines(const Request& request) {
    constexpr size_t kMaxLineCount = 64;
    const bool is_multipart = request.GetHeader("content-type").starts_with("multipart/");
    std::string_view remaining = request.body;
    const std::string_view boundary =
        is_multipart ? Trim(remaining.substr(0, remaining.find('\n'))) : "";
    uint64_t overflow_hash = 0;
    for (size_t index = 0; !remaining.empty(); ++index) {
      const bool is_past_line_limit = index >= kMaxLineCount && !is_multipart;
      const std::string_view line =
          is_past_line_limit ? remaining : remaining.substr(0, remaining.find('\n'));
      remaining.remove_prefix(std::min(line.size() + 1, remaining.size()));
      if (!boundary.empty() && line.starts_with(boundary)) continue;
      if (index < kMaxLineCount) {
        AddText(CombineHashes(kLine, index), line);
      } else {
        overflow_hash = HashCombine(overflow_hash, line);
      }
    }
    if (overflow_hash != 0) fingerprint_.fields.push_back({kLine, overflow_hash});
  }

  RequestFingerprint& fingerprint_;
  bool is_comparable_;
  bool is_in_annotation_ = false;
};

/// Sums the hashes, so that the order of the fields does not matter.
uint64_t SumFieldHashes(const RequestFingerprint& fingerprint,
                        const VolatileFieldSet& volatile_fields, bool includes_headers) {
  uint64_t digest = fingerprint.body_digest;
  for (const FieldHash& field : fingerprint.fields) {
    if (field.is_header && !includes_headers) continue;
    if (std::ranges::binary_search(volatile_fields, field.name)) continue;
    digest += CombineHashes(field.name, field.value);
  }
  return digest;
}

/// Sets `body_digest` for a fingerprint that is not comparable. Digests of small bodies are cached,
/// because retries repeat them.
void AddBodyDigest(const Request& request, RequestFingerprint& fingerprint) {
  struct BodyDigest {
    uint64_t digest = 0;
    bool has_credential = false;
  };
  const auto compute = [&] {
    constexpr size_t kReservedLeafCount = 32;
    RequestFingerprint body;
    body.fields.reserve(kReservedLeafCount);
    FingerprintBuilder(body, /*is_comparable=*/false).AddBody(request);
    return BodyDigest{SumFieldHashes(body, {}, false), body.body_has_credential};
  };
  // Above this size, hashing the cache key would be most of the work.
  constexpr size_t kMaxCachedBodySize = 1 << 10;
  thread_local DirectMappedCache<BodyDigest> cache;
  const BodyDigest body =
      request.body.size() > kMaxCachedBodySize
          ? compute()
          : cache.GetOrCompute(
                HashCombine(HashCombine(0, request.GetHeader("content-type")), request.body),
                compute);
  fingerprint.body_digest = body.digest;
  fingerprint.body_has_credential = body.has_credential;
}

}  // namespace

uint64_t HashSegmentName(size_t index) { return CombineHashes(kSegment, index); }

RequestFingerprint ComputeFingerprint(const Request& request, std::string_view operation,
                                      bool is_comparable) {
  constexpr size_t kReservedFieldCount = 32;
  RequestFingerprint fingerprint{.route = MakeRouteKey(request, operation)};
  fingerprint.fields.reserve(kReservedFieldCount);
  FingerprintBuilder builder(fingerprint, is_comparable);
  size_t index = 0;
  ForEachSegment(request.path, [&](std::string_view segment) {
    fingerprint.fields.push_back({HashSegmentName(index++), HashCombine(0, segment)});
  });
  for (const auto& [name, value] : request.query) {
    const FieldNameInfo name_info = ClassifyFieldName(name);
    if (!name_info.is_ignored) builder.AddText(CombineHashes(kQuery, name_info.hash), value);
  }
  for (const auto& [name, value] : request.headers) {
    const FieldNameInfo name_info = ClassifyFieldName(name);
    if (name_info.is_transport || name_info.is_ignored) continue;
    fingerprint.fields.push_back(
        {CombineHashes(kHeader, name_info.hash), HashCombine(0, value), true});
  }
  if (is_comparable) {
    builder.AddBody(request);
    std::ranges::stable_sort(fingerprint.fields, {}, &FieldHash::name);
  } else {
    AddBodyDigest(request, fingerprint);
  }
  return fingerprint;
}

std::vector<uint64_t> FindDifferingFields(const RequestFingerprint& left,
                                          const RequestFingerprint& right,
                                          const VolatileFieldSet& volatile_fields) {
  std::vector<uint64_t> names;
  const auto add_difference = [&](uint64_t name) {
    if (!std::ranges::binary_search(volatile_fields, name)) names.push_back(name);
  };
  auto left_field = left.fields.begin();
  auto right_field = right.fields.begin();
  while (left_field != left.fields.end() || right_field != right.fields.end()) {
    if (right_field == right.fields.end() ||
        (left_field != left.fields.end() && left_field->name < right_field->name)) {
      add_difference((left_field++)->name);
    } else if (left_field == left.fields.end() || right_field->name < left_field->name) {
      add_difference((right_field++)->name);
    } else {
      if (left_field->value != right_field->value) add_difference(left_field->name);
      ++left_field;
      ++right_field;
    }
  }
  return names;
}

uint64_t ComputeSignature(const RequestFingerprint& fingerprint,
                          const VolatileFieldSet& volatile_fields) {
  return SumFieldHashes(fingerprint, volatile_fields, true);
}

std::string ComputePayloadDigest(const RequestFingerprint& fingerprint,
                                 const VolatileFieldSet& volatile_fields) {
  return FormatDigest(SumFieldHashes(fingerprint, volatile_fields, false));
}

}  // namespace retrial
