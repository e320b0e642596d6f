#pragma once

// Encoders for the secret property tests. They share no code with the redactor's decoders.

#include <format>
#include <random>
#include <string>
#include <vector>

#include "base/text.h"

namespace retrial::test {

/// Returns 12 to 40 bytes: a `z` and random characters, including ones that need escaping.
inline std::string MakeRandomSecret(std::mt19937& random) {
  static constexpr std::string_view kSymbols[] = {"+",  "/", "=",  "&", "%41", "\"",
                                                  "\\", " ", "<",  ">", "@",   "#",
                                                  "?",  "é", "😀", "~", ";",   "\\n"};
  std::string secret = "z";
  for (size_t size = 12 + random() % 24; secret.size() < size;) {
    if (random() % 4 == 0) secret += kSymbols[random() % std::size(kSymbols)];
    secret += "0123456789GHJKLMNPQRSTVWXYZghjkmpqvwyz"[random() % 38];
  }
  return secret;
}

inline std::string EncodePercent(std::string_view text, std::mt19937& random) {
  const bool is_lowercase = random() % 2 == 0;
  const bool is_form = random() % 2 == 0;
  std::string result;
  for (const unsigned char byte : text) {
    if (std::isalnum(byte) != 0) {
      result += static_cast<char>(byte);
    } else if (byte == ' ' && is_form) {
      result += '+';
    } else {
      const std::string escape = std::format("%{:02X}", byte);
      result += is_lowercase ? ToLower(escape) : escape;
    }
  }
  return result;
}

inline std::string EncodeJson(std::string text, std::mt19937& random) {
  text = ReplaceAll(ReplaceAll(text, "\\", "\\\\"), "\"", random() % 2 == 0 ? "\\\"" : "\\u0022");
  if (random() % 2 == 0) text = ReplaceAll(text, "/", "\\/");
  if (random() % 2 == 0) text = ReplaceAll(ReplaceAll(text, "&", "\\u0026"), "+", "\\u002B");
  if (random() % 2 == 0)
    text = ReplaceAll(ReplaceAll(text, "é", "\\u00e9"), "😀", "\\ud83d\\ude00");
  return ReplaceAll(text, "\n", "\\n");
}

inline std::string EncodeXml(std::string text, std::mt19937& random) {
  text = ReplaceAll(ReplaceAll(ReplaceAll(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  text = ReplaceAll(text, "\"", random() % 2 == 0 ? "&quot;" : "&#34;");
  return random() % 2 == 0 ? text : ReplaceAll(ReplaceAll(text, "/", "&#x2F;"), "é", "&#233;");
}

/// `value` is the part of the encoded text that has bits of the secret.
struct EncodedSecret {
  std::string prefix;
  std::string value;
  std::string suffix;

  std::string GetText() const { return prefix + value + suffix; }
};

/// Encodes `secret` as Base64 or Base64url, at a random alignment inside a longer payload.
inline EncodedSecret EncodeBase64Variant(const std::string& secret, std::mt19937& random) {
  const std::string alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" +
                               std::string(random() % 2 == 0 ? "+/" : "-_");
  const size_t offset = random() % 6;
  const std::string payload = std::string(offset, '\0') + secret + std::string(random() % 3, '\0');
  std::string text;
  for (size_t bit = 0; bit < 8 * payload.size(); bit += 6) {
    const unsigned pair =
        static_cast<uint8_t>(payload[bit / 8]) << 8 | static_cast<uint8_t>(payload[bit / 8 + 1]);
    text += alphabet[pair >> (10 - bit % 8) & 63];
  }
  const size_t begin = 8 * offset / 6;
  const size_t end = (8 * (offset + secret.size()) + 5) / 6;
  return {text.substr(0, begin), text.substr(begin, end - begin), text.substr(end)};
}

/// Applies optional Base64 and then up to two layers of escaping.
inline EncodedSecret EncodeRandomly(const std::string& secret, std::mt19937& random) {
  EncodedSecret encoded =
      random() % 3 == 0 ? EncodeBase64Variant(secret, random) : EncodedSecret{"", secret, ""};
  for (size_t layer_count = random() % 3; layer_count > 0; --layer_count) {
    switch (random() % 3) {
      case 0:
        encoded.value = EncodePercent(encoded.value, random);
        break;
      case 1:
        encoded.value = EncodeJson(encoded.value, random);
        break;
      default:
        encoded.value = EncodeXml(encoded.value, random);
    }
  }
  return encoded;
}

}  // namespace retrial::test
