#include "journal/redaction/secret_registry.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <format>

#include "base/text.h"
#include "journal/base64.h"
#include "journal/redaction/ascii.h"
#include "journal/simd.h"

namespace retrial {
namespace {

constexpr size_t kMaxEvictableCount = 512;

/// Every pattern covers four bytes that start at a multiple of this.
constexpr size_t kStride = SecretRegistry::kMinSecretSize - sizeof(uint32_t) + 1;

size_t HashFourBytes(std::string_view text, size_t offset) {
  return LoadWord<uint32_t>(text, offset) * 0x9E3779B1U >> 18;
}

size_t HashPrefix(std::string_view text) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, text.data(), SecretRegistry::kMinSecretSize);
  return bytes * 0x9E3779B97F4A7C15U >> 48;
}

/// Masking these would hide field names and settings, and the context would reveal the word.
bool IsPlaceholderWord(std::string_view value) {
  constexpr size_t kMaxWordSize = 9;
  return value.size() <= kMaxWordSize &&
         IsOneOf(ToLower(value), {"secret", "password", "example", "default", "enabled", "disabled",
                                  "required", "optional", "bearer", "undefined", "retrial"});
}

/// The forms that `secret` commonly has inside a Base64 payload: literal, JSON and percent-encoded.
std::set<std::string> MakeBase64Payloads(std::string_view secret) {
  const auto is_unreserved = [](char byte) { return ascii::IsNameCharacter(byte) || byte == '~'; };
  if (std::ranges::all_of(secret, is_unreserved)) return {std::string(secret)};
  std::string percent_encoded;
  for (const char byte : secret) {
    if (is_unreserved(byte)) {
      percent_encoded += byte;
    } else {
      percent_encoded += std::format("%{:02X}", static_cast<uint8_t>(byte));
    }
  }
  const std::string json = boost::json::serialize(boost::json::string_view(secret));
  return {std::string(secret), json.substr(1, json.size() - 2), percent_encoded,
          ReplaceAll(percent_encoded, "%20", "+")};
}

}  // namespace

std::map<std::string, SecretRegistry::Padding> SecretRegistry::MakePatterns(
    std::string_view secret) {
  std::map<std::string, Padding> patterns = {{std::string(secret), {}}};
  for (const std::string& payload : MakeBase64Payloads(secret)) {
    for (size_t alignment = 0; alignment < 3; ++alignment) {
      const size_t end_bit = 8 * (alignment + payload.size());
      const size_t begin = (8 * alignment + 5) / 6;
      const Padding padding = {.before = alignment != 0, .after = end_bit % 6 != 0};
      std::string pattern =
          EncodeBase64(std::string(alignment, '\0') + payload).substr(begin, end_bit / 6 - begin);
      patterns.try_emplace(pattern, padding);
      std::ranges::replace(pattern, '+', '-');
      std::ranges::replace(pattern, '/', '_');
      patterns.try_emplace(std::move(pattern), padding);
    }
  }
  return patterns;
}

void SecretRegistry::IndexPattern(std::string_view pattern) {
  for (size_t offset = 0; offset < kStride; ++offset) {
    offset_filter_[HashFourBytes(pattern, offset)] |= 1 << offset;
  }
  prefix_filter_.set(HashPrefix(pattern));
}

void SecretRegistry::Register(std::string_view secret, bool is_evictable) {
  if (secret.size() > kMaxSecretSize) {
    if (is_evictable) return;
    Register(secret.substr(0, secret.size() / 2), is_evictable);
    return Register(secret.substr(secret.size() / 2), is_evictable);
  }
  if (secret.size() < kMinSecretSize || secrets_.contains(secret) || IsPlaceholderWord(secret)) {
    return;
  }
  secrets_.emplace(secret);
  ++generation_;
  for (const uint8_t byte : secret) alphabet_[std::min<size_t>(byte, 128)] = true;
  for (const auto& [pattern, padding] : MakePatterns(secret)) {
    ++patterns_.try_emplace(pattern, PatternInfo{padding}).first->second.reference_count;
    IndexPattern(pattern);
  }
  if (is_evictable) evictable_secrets_.emplace_back(secret);
  if (evictable_secrets_.size() > kMaxEvictableCount) EvictOldest();
}

void SecretRegistry::EvictOldest() {
  for (const auto& [pattern, padding] : MakePatterns(evictable_secrets_.front())) {
    const auto entry = patterns_.find(pattern);
    if (--entry->second.reference_count == 0) patterns_.erase(entry);
  }
  secrets_.erase(evictable_secrets_.front());
  evictable_secrets_.pop_front();
  // The filters do not support removal, so they are rebuilt periodically.
  if (++eviction_count_ % kMaxEvictableCount != 0) return;
  offset_filter_.fill(0);
  prefix_filter_.reset();
  for (const auto& [pattern, info] : patterns_) IndexPattern(pattern);
}

void SecretRegistry::FindAtOffset(std::string_view text, size_t offset, bool is_truncated,
                                  SecretSpans& spans) const {
  // Truncation can split an escape sequence, which leaves up to this many undecoded bytes.
  constexpr size_t kMaxUndecodedSize = 32;
  const std::string_view suffix = text.substr(offset);
  if (suffix.size() < kMinSecretSize || !prefix_filter_[HashPrefix(suffix)]) return;
  const std::string_view prefix = suffix.substr(0, kMinSecretSize);
  for (auto entry = patterns_.lower_bound(prefix);
       entry != patterns_.end() && entry->first.starts_with(prefix); ++entry) {
    const std::string_view pattern = entry->first;
    const Padding padding = entry->second.padding;
    const size_t begin = offset - std::min<size_t>(offset, padding.before);
    if (suffix.starts_with(pattern)) {
      spans.push_back({begin, std::min(text.size(), offset + pattern.size() + padding.after)});
    } else if (is_truncated &&
               pattern.starts_with(
                   suffix.substr(0, suffix.size() - std::min(suffix.size(), kMaxUndecodedSize)))) {
      spans.push_back({begin, text.size()});
    }
  }
}

void SecretRegistry::FindAll(std::string_view text, bool is_truncated, SecretSpans& spans) const {
#pragma GCC unroll 4
  for (size_t offset = 0; offset + sizeof(uint32_t) <= text.size(); offset += kStride) {
    for (uint8_t bits = offset_filter_[HashFourBytes(text, offset)]; bits != 0; bits &= bits - 1) {
      const size_t distance = std::countr_zero(bits);
      if (distance <= offset) FindAtOffset(text, offset - distance, is_truncated, spans);
    }
  }
}

}  // namespace retrial
