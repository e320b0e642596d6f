#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <random>

#include "base/errors.h"
#include "base/text.h"
#include "recordings/har.h"
#include "recordings/openapi.h"
#include "recordings/secrets.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

using testing::HasSubstr;
using testing::Not;

class InputFileTest : public testing::Test {
 protected:
  Path WriteInputFile(std::string_view text) {
    WriteFile(directory.path() / "file", text);
    return directory.path() / "file";
  }

  /// Returns the first line of the diagnostic, without the directory.
  template <typename Loader>
  std::string GetLoadError(std::string_view text, Loader load) {
    try {
      load(WriteInputFile(text));
    } catch (const ConfigError& error) {
      const std::string diagnostic = error.FormatDiagnostic();
      return diagnostic.substr(0, diagnostic.find('\n'))
          .substr(directory.path().string().size() + 1);
    }
    return "no error";
  }

  TemporaryDirectory directory;
};

std::string MakeHar(std::string_view entries) {
  return std::format(R"({{"log":{{"entries":[{}]}}}})", entries);
}

std::string MakeEntry(std::string_view response, std::string_view extra_fields = "") {
  return std::format(
      R"({{{}"request":{{"method":"get","url":"https://u:p@API.test:443/a?b=1#c"}},"response":{{{}}}}})",
      extra_fields, response);
}

const std::string kPlainEntry = MakeEntry(R"("status":200,"content":{"text":"{}"})");

struct HarVariantCase {
  const char* name;
  std::string text;
};

const HarVariantCase kHarVariantCases[] = {
    {"Plain", MakeHar(kPlainEntry)},
    {"ByteOrderMarkAndTrailingComma", "\xEF\xBB\xBF" + MakeHar(kPlainEntry + ",\r\n")},
    {"Base64Body",
     MakeHar(MakeEntry(R"("status":"200","content":{"text":"e3\r\n0=","encoding":"base64"})"))},
    {"BodyInSeparateFile", MakeHar(MakeEntry(R"("status":200,"content":{"_file":"body.json"})"))},
    {"TransportHeaders",
     MakeHar(MakeEntry(
         R"("status":200,"content":{"text":"{}"},"headers":[{"name":":status","value":"200"},)"
         R"({"name":"content-encoding","value":"br"},{"name":"Content-Length","value":"9"}])"))},
    {"LoneSurrogate",
     MakeHar(kPlainEntry + "," + MakeEntry(R"("status":0,"_error":"cut \ud83d")"))},
    {"UnreplayableStatuses", MakeHar(MakeEntry(R"("status":304)") + "," +
                                     MakeEntry(R"("status":429)") + "," + kPlainEntry)},
    {"PageAsset",
     MakeHar(MakeEntry(R"("status":200)", R"("_resourceType":"image",)") + "," + kPlainEntry)},
    {"DataUrl",
     MakeHar(
         R"({"request":{"method":"GET","url":"data:text/plain,x"},"response":{"status":200}},)" +
         kPlainEntry)},
};

class HarVariantTest : public InputFileTest, public testing::WithParamInterface<HarVariantCase> {};

TEST_P(HarVariantTest, LoadsSameExchange) {
  WriteFile(directory.path() / "body.json", "{}");
  const std::vector<RecordedExchange> exchanges = LoadHar(WriteInputFile(GetParam().text));
  ASSERT_EQ(exchanges.size(), 1);
  const RecordedExchange& exchange = exchanges.front();
  EXPECT_EQ(exchange.request.method + ' ' + exchange.origin + exchange.request.target,
            "GET https://api.test/a?b=1");
  EXPECT_EQ(exchange.body, "{}");
  EXPECT_THAT(exchange.headers, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, HarVariantTest, testing::ValuesIn(kHarVariantCases), test::kGetCaseName);

TEST_F(InputFileTest, ReadsFormFromParams) {
  const auto exchanges = LoadHar(WriteInputFile(MakeHar(
      R"({"request":{"method":"POST","url":"http://a/","postData":{"mimeType":"application/x-www-form-urlencoded",)"
      R"("params":[{"name":"q","value":"a&b"}]}},"response":{"status":204}})")));
  EXPECT_EQ(exchanges.at(0).request.GetFieldText("q"), "a&b");
}

struct InvalidFileCase {
  const char* name;
  std::string text;
  const char* expected_error;
};

const InvalidFileCase kInvalidHarCases[] = {
    {"Empty", "", "file: error: the file is empty"},
    {"Truncated", "{\"log\":\n{\"entr", "file:2:7: error: the file ends in the middle of its JSON"},
    {"SyntaxError", "{\n\"log\" 1}", "file:2:7: error: this is not valid JSON: syntax error"},
    {"Compressed", "\x1f\x8b\x08", "file: error: the file is compressed"},
    {"NoEntriesList", "[]", "file: error: this is not a HAR file: it has no list at 'log.entries'"},
    {"NoEntries", MakeHar(""), "file: error: the file contains no replayable API response"},
    {"EntryWithoutRequest", MakeHar(kPlainEntry + ",{}"),
     "file: error: entry 2 has no request with a method and a URL"},
    {"NoBodies", MakeHar(MakeEntry(R"("status":200,"content":{"size":9})")),
     "file: error: the file was saved without response bodies"},
};

class InvalidHarTest : public InputFileTest, public testing::WithParamInterface<InvalidFileCase> {};

TEST_P(InvalidHarTest, ReportsCause) {
  EXPECT_EQ(GetLoadError(GetParam().text, LoadHar), GetParam().expected_error);
}

INSTANTIATE_TEST_SUITE_P(, InvalidHarTest, testing::ValuesIn(kInvalidHarCases), test::kGetCaseName);

std::string MakeAliasBomb() {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    bomb += std::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n",
                        level, level - 1);
  }
  return bomb;
}

const InvalidFileCase kInvalidOpenApiCases[] = {
    {"NoVersion", "title: x",
     "file: error: this is not an OpenAPI file: it has no 'openapi' or 'swagger' version"},
    {"HarFile", MakeHar(""), "file: error: this is a HAR file, not an OpenAPI file"},
    {"NoOperations", "openapi: 3.0.0\npaths: {}", "file: error: the file describes no operations"},
    {"MissingFile", "openapi: 3.0.0\npaths: {/a: {$ref: gone.yaml}}",
     "the reference 'gone.yaml' cannot be resolved"},
    {"SyntaxError", "openapi: 3.0.0\npaths:\n  /a: [\n", "file:4:1: error: this is not valid YAML"},
    {"TooDeep", "a: " + std::string(300, '[') + std::string(300, ']'),
     "error: values are nested more than 256 deep"},
    {"StrayComma", ",", "file:1:1: error: this is not valid YAML: unexpected character"},
    {"AliasBomb", MakeAliasBomb(),
     "error: with its aliases expanded, the file is too large or too deep"},
};

class InvalidOpenApiTest : public InputFileTest,
                           public testing::WithParamInterface<InvalidFileCase> {};

TEST_P(InvalidOpenApiTest, ReportsCause) {
  EXPECT_THAT(GetLoadError(GetParam().text, [](const Path& file) { const OpenApi api(file); }),
              HasSubstr(GetParam().expected_error));
}

INSTANTIATE_TEST_SUITE_P(, InvalidOpenApiTest, testing::ValuesIn(kInvalidOpenApiCases),
                         test::kGetCaseName);

TEST_F(InputFileTest, LoadsOpenApiWithUnresolvedAndCyclicReferences) {
  const OpenApi api(
      WriteInputFile("openapi: 3.1.0\npaths:\n  /a: {get: {responses: {200: {$ref: '#/loop'}}}}\n"
                     "loop: {$ref: '#/loop'}\nfar: {$ref: 'https://example.test/a.json'}"));
  EXPECT_EQ(api.GetSuccessResponse(api.operations().at(0)).status, 200);
  EXPECT_THAT(api.warnings(),
              testing::ElementsAre(HasSubstr("'https://example.test/a.json' is not fetched")));
}

TEST_F(InputFileTest, RoundTripsArbitraryBytes) {
  std::mt19937 random(7);
  std::vector<RecordedExchange> exchanges(40);
  for (RecordedExchange& exchange : exchanges) {
    exchange = {.request = {.method = "POST"}, .status = 200};
    exchange.SetUrl("http://[::1]:8080");
    const unsigned alphabet = random() % 2 == 0 ? 128 : 256;
    for (std::string* body : {&exchange.body, &exchange.request.body}) {
      while (random() % 20 != 0) *body += static_cast<char>(random() % alphabet);
    }
  }
  const std::vector<RecordedExchange> loaded =
      LoadHar(WriteInputFile(SerializeHar(exchanges, "1")));
  ASSERT_EQ(loaded.size(), exchanges.size());
  for (size_t index = 0; index < loaded.size(); ++index) {
    EXPECT_EQ(loaded[index].body, exchanges[index].body);
    EXPECT_EQ(loaded[index].request.body, exchanges[index].request.body);
    EXPECT_EQ(loaded[index].request.host, "[::1]");
  }
}

TEST(RecordedSecrets, AreMaskedInEveryLocation) {
  RecordedExchange exchange{
      .request = {.method = "POST",
                  .headers = {{"authorization", "Bearer SECRET-0"}},
                  .body = R"({"password":"SECRET/1","n":2})"},
      .status = 200,
      .headers = {{"Set-Cookie", "s=SECRET-2; Path=/"}, {"X-Auth-Token", "SECRET-3"}},
      .body =
          R"({"echo":"was SECRET/1 and SECRET-2","token":{"value":"SECRET-4"},"api_keys":["SECRET-5"],)"
          R"("env":[{"name":"DB_PASSWORD","value":"SECRET-6"}],"next":"/a?p=SECRET%2F1&sig=SECRET-7","total":19.99})"};
  exchange.SetUrl("https://user:SECRET-8@a.test/x?api_key=SECRET-9");
  Redactor redactor;
  RegisterExchangeSecrets(exchange, redactor);
  const RecordedExchange masked = RedactExchange(exchange, redactor);
  EXPECT_THAT(SerializeHar({&masked, 1}, "1"), Not(HasSubstr("SECRET")));
  EXPECT_EQ(FormatJsonAsText(GetValueAt(ParseJsonOrNull(masked.body), "total")), "19.99");
  EXPECT_EQ(masked.request.GetFieldText("n"), "2");

  exchange.body = "<r><SessionToken>SECRET-10</SessionToken></r>";
  EXPECT_THAT(RedactExchange(exchange, redactor).body, Not(HasSubstr("SECRET")));
}

TEST(RecordedSecrets, AreMaskedInContainersAndMultipartWithoutMetadata) {
  const RecordedExchange exchange{
      .request = {.method = "POST",
                  .body = "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n"
                          "Content-Type: text/plain\r\n\r\nSECRET1a2b3c\r\n--b--\r\n"},
      .status = 200,
      .body = R"({"tokens":{"access":"SECRET-1","type":"billing","input":12},"max_tokens":5,)"
              R"("auth":{"team":"payments"},"echo":"SECRET1a2b3c","next":"/payments"})"};
  Redactor redactor;
  RegisterExchangeSecrets(exchange, redactor);
  const RecordedExchange redacted = RedactExchange(exchange, redactor);
  EXPECT_THAT(redacted.request.body + redacted.body, Not(HasSubstr("SECRET")));
  for (const char* expected : {R"("type":"billing","input":12},"max_tokens":5)", "/payments"}) {
    EXPECT_THAT(redacted.body, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace retrial
