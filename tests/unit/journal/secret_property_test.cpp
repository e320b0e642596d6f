#include <gmock/gmock.h>

#include <format>

#include "journal/redaction/dotenv.h"
#include "journal/redactor.h"
#include "tests/support/secret_encodings.h"

namespace retrial::test {
namespace {

void RegisterFromRandomSource(Redactor& redactor, const std::string& secret, std::mt19937& random) {
  using Command = std::vector<std::string>;
  switch (random() % 6) {
    case 0:
      return redactor.RegisterEnvironment({{"SHOP_PASSWORD", secret}});
    case 1:
      return redactor.RegisterCommand(Command{"run", "--token=" + secret});
    case 2:
      return redactor.RegisterCommand(Command{"run", "--user", "alice:" + secret});
    case 3:
      return redactor.RegisterCommand(Command{"sh", "-c", "run --password '" + secret + "'"});
    case 4:
      return redactor.RegisterCredential("Bearer " + secret);
    default:
      return redactor.RegisterEnvironment(
          {{"DATABASE_URL", "postgres://alice:" +
                                ReplaceAll(EncodePercent(secret, random), "+", "%20") + "@db/a"}});
  }
}

TEST(SecretProperty, MasksExactlyTheSecretForEverySourceEncodingAndExcerptLimit) {
  std::mt19937 random(14);
  for (int round = 0; round < 1500; ++round) {
    Redactor redactor;
    const std::string secret = MakeRandomSecret(random);
    RegisterFromRandomSource(redactor, secret, random);
    const EncodedSecret encoded = EncodeRandomly(secret, random);
    const std::string prefix = std::string(random() % 40, '.') + encoded.prefix;
    const std::string suffix = encoded.suffix + std::string(random() % 800, '.');
    const std::string text = std::format("{}{}{}", prefix, encoded.value, suffix);
    SCOPED_TRACE(std::format("round {}: {} as {}", round, secret, encoded.GetText()));

    const std::string redacted = redactor.Redact(text);
    ASSERT_THAT(redacted, testing::StartsWith(prefix + "[secret:"));
    ASSERT_EQ(redacted.substr(prefix.size() + redactor.Mask("").size()), suffix);
    std::string excerpt = redactor.GetExcerpt(text, random() % 100);
    if (excerpt.ends_with("…")) excerpt.resize(excerpt.size() - std::string_view("…").size());
    ASSERT_THAT(redacted, testing::StartsWith(excerpt));
  }
}

TEST(SecretProperty, MasksEncodedSecretThatIsLongerThanTheExcerptContext) {
  std::mt19937 random(15);
  for (int round = 0; round < 100; ++round) {
    std::string secret;
    while (secret.size() < 2000) secret += MakeRandomSecret(random);
    Redactor redactor;
    redactor.RegisterSecret(secret);
    const EncodedSecret encoded = EncodeRandomly(secret, random);
    ASSERT_THAT(redactor.GetExcerpt(encoded.GetText(), 40 + random() % 500),
                testing::MatchesRegex(encoded.prefix + R"(\[secret:[0-9a-f]{8}\]…)"))
        << round;
  }
}

TEST(SecretProperty, MasksLineWrappedBase64AndBase64OfEscapedValues) {
  std::mt19937 random(16);
  for (int round = 0; round < 100; ++round) {
    const std::string secret = MakeRandomSecret(random);
    Redactor redactor;
    redactor.RegisterSecret(secret);
    const std::string json = ReplaceAll(ReplaceAll(secret, "\\", "\\\\"), "\"", "\\\"");
    const EncodedSecret encoded = EncodeBase64Variant(round % 2 == 0 ? json : secret, random);
    const std::string prefix = std::string(64, 'A') + encoded.prefix;
    std::string value = encoded.value;
    if (value.find_first_of("-_") == std::string::npos)
      value.insert(5, round % 3 == 0 ? "\r\n" : "\n");
    ASSERT_EQ(redactor.Redact(prefix + value + encoded.suffix),
              prefix + redactor.Mask(value) + encoded.suffix)
        << round;
  }
}

TEST(SecretProperty, ReturnsValidSpansForMalformedSyntax) {
  static constexpr std::string_view kFragments[] = {
      "token",   "tokens",     "name",    "value",      "Cookie",    "Authorization",
      "Bearer ", "form-data;", ":",       "=",          "\"",        "\"\"\"",
      "'",       "\\",         "\\u00",   "\\ud83d",    "%",         "%22",
      "%3D",     "&",          "&#",      "&lt;",       ";",         "<",
      ">",       "</",         "<token>", "<name>",     "<![CDATA[", "]]>",
      "[",       "]",          "{",       "}",          " ",         "\r\n",
      "\n--",    "?",          "://",     "@",          "/hooks/",   "a1b2c3d4",
      "b",       "--token",    "-u",      "--webhook=", "[secret:",  "$",
      "#",       "token=",     "token:"};
  std::mt19937 random(17);
  const SecretFinder finder;
  const Redactor redactor;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (size_t count = random() % 16; count > 0; --count)
      text += kFragments[random() % std::size(kFragments)];
    for (const SecretSpan span : finder.Find(text)) {
      ASSERT_TRUE(!span.empty() && span.end <= text.size()) << text;
    }
    ASSERT_NO_THROW(redactor.Redact(std::vector<std::string>{text, text})) << text;
    ASSERT_NO_THROW(ParseDotenv(text)) << text;
  }
}

}  // namespace
}  // namespace retrial::test
