#include "journal/redactor.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Redactor, ClassifiesFieldNames) {
  for (const char* name :
       {"x-api-key", "clientSecret", "DB_PASSWORD", "Authorization", "Cookie", "sig",
        "AWS_ACCESS_KEY_ID", "token2", "API_KEY_PROD", "SECRET_KEY_BASE", "GH_PAT", "card[cvc]",
        "X-Session-Id", "password_confirmation", "a_very_long_name_that_ends_in_a_token"}) {
    EXPECT_TRUE(IsSecretName(name)) << name;
  }
  for (const char* name :
       {"", "max_tokens", "Idempotency-Key", "key", "PWD", "next_page_token", "author",
        "content-length", "description", "config", "compat", "database", "key_value", "token_type",
        "prompt_tokens", "checkout_session_id"}) {
    EXPECT_FALSE(IsSecretName(name)) << name;
  }
}

struct RedactionCase {
  const char* name;
  const char* text;
};

/// The first `@` in each text marks the position of the secret.
using ContextMaskingTest = testing::TestWithParam<RedactionCase>;

TEST_P(ContextMaskingTest, MasksExactlyTheValue) {
  const Redactor redactor;
  const std::string text = GetParam().text;
  const auto insert_value = [&](const std::string& value) {
    return std::string(text).replace(text.find('@'), 1, value);
  };
  EXPECT_EQ(redactor.Redact(insert_value("hunter2hunter2")),
            insert_value(redactor.Mask("hunter2hunter2")));
}

constexpr RedactionCase kContextCases[] = {
    {"Json", R"({"api_key": "@"})"},
    {"EscapedJson", R"({\"password\":\"@\"})"},
    {"PythonDictionary", "{'token': '@'}"},
    {"Form", "a=1&secret=@&b=2"},
    {"QueryKey", "/x?key=@"},
    {"NestedFormField", "user[password]=@"},
    {"EncodedNestedFormField", "user%5Bpassword%5D=@"},
    {"Header", "X-Api-Key: @"},
    {"Assignment", "TOKEN_2 = @"},
    {"BearerHeader", "Authorization: Bearer @"},
    {"BearerInProse", "sent Bearer @ to it"},
    {"UrlPassword", "postgres://me:@@db/x"},
    {"Multipart", "name=\"password\"\r\n\r\n@\r\n"},
    {"SlackWebhook", "/services/T01/B02/@"},
    {"DiscordWebhook", "/api/webhooks/1/@"},
    {"TelegramBot", "/bot12:@/send"},
    {"XmlElement", "<Password>@</Password>"},
    {"XmlNamespace", "<a:Password T=\"x\">\n @\n</a:Password>"},
    {"XmlCdata", "<Secret><![CDATA[@]]></Secret>"},
    {"XmlContainer", "<Credentials><Type>a</Type><Id>@</Id></Credentials>"},
    {"TruncatedXml", "<Password>@"},
    {"XmlNameAttribute", R"(<p name="password">@</p>)"},
    {"XmlKeyValueAttributes", R"(<add key="ApiKey" value="@"/>)"},
    {"XmlValueAttribute", R"(<Password value="@"/>)"},
    {"XmlRpcMember", "<name>password</name><value><string>@</string></value>"},
    {"JsonNameValuePair", R"({"name":"DB_PASSWORD","value":"@"})"},
    {"FormNameValuePair", "A.1.Name=password&A.1.Value=@&b=1"},
    {"MultipartWithHeaders",
     "form-data; name=\"api_key\"\r\nContent-Type: text/plain\r\n\r\n@\r\n--b--"},
    {"JsonArray", R"({"api_keys":["@"],"a":"b"})"},
    {"JsonObject", R"({"credentials":{"type":"a","b":{"c":["@"]}},"a":"b"})"},
    {"TokenCollection", R"({"tokens":{"access":"@"}})"},
    {"ValueOnNextLine", "{\"password\":\n  \"@\"}"},
    {"JsonInForm", "p=%7B%22token%22%3A%22@%22%7D&a=1"},
    {"UrlInQuery", "/a?next=%2Fb%3Ftoken%3D@%26c%3D1"},
    {"DoubleEncodedUrl", "/a?n=%252Fb%253Ftoken%253D@"},
    {"CardCode", "card%5Bcvc%5D=@&a=1"},
    {"IndexedFormField", "api_keys[0]=@"},
    {"FormArray", "api_keys[]=@"},
    {"FormContainer", "credentials[access]=@&credentials[type]=a"},
    {"GraphQlInJson", R"({"query":"mutation { login(password: \"@\") { id } }"})"},
    {"GraphQlBlockString", R"(f(password: """@"""))"},
    {"DoubleEscapedJson", R"("{\"a\":\"{\\\"token\\\":\\\"@\\\"}\"}")"},
    {"HtmlEntities", "&quot;token&quot;:&quot;@&quot;"},
    {"BotScheme", "Authorization: Bot @"},
    {"ApiKeyScheme", "Authorization: ApiKey @"},
    {"PythonBytes", "{'api_key': b'@'}"},
    {"Cookie", "Cookie: sid=@"},
    {"SetCookie", "Set-Cookie: sid=@; Path=/"},
    {"HashRocket", "'password' => '@'"},
    {"TwoWordName", "API key: @"},
    {"ConnectionString", "Password=@;Database=orders"},
    {"UnquotedObject", "{token:@,n:1}"},
    {"Parenthesized", "(token=@)"},
    {"SlackTrigger", "/triggers/T01/23/@"},
    {"ZapierWebhook", "/hooks/catch/123/@/"},
};
INSTANTIATE_TEST_SUITE_P(Syntaxes, ContextMaskingTest, testing::ValuesIn(kContextCases),
                         test::kGetCaseName);

TEST(Redactor, MasksWellKnownTokensAnywhere) {
  const Redactor redactor;
  const std::string tail(32, 'Q');
  std::vector<std::string> tokens = {"AKIA" + tail.substr(16), "ASIA" + tail.substr(16),
                                     "SG." + tail + "." + tail, "eyJ" + tail + "." + tail + ".Q",
                                     "-----BEGIN RSA PRIVATE KEY-----\n" + tail};
  for (const char* prefix :
       {"sk-", "sk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_",
        "github_pat_", "glpat-", "xoxb-", "xapp-", "AIza", "ya29.", "hf_", "gsk_", "npm_"}) {
    tokens.push_back(prefix + tail);
  }
  for (const std::string& token : tokens) {
    EXPECT_EQ(redactor.Redact("with " + token), "with " + redactor.Mask(token));
  }
}

using OrdinaryTextTest = testing::TestWithParam<RedactionCase>;

TEST_P(OrdinaryTextTest, IsUnchanged) {
  EXPECT_EQ(Redactor().Redact(GetParam().text), GetParam().text);
}

constexpr RedactionCase kOrdinaryTextCases[] = {
    {"PublicNamesAndNull", R"({"max_tokens": 5, "key": "a", "token": null})"},
    {"UrlWithPort", "https://example.test:8/a"},
    {"TokenPrefixInsideWord", "a task-oriented-conversation"},
    {"IdempotencyKey", "Idempotency-Key: 5c1e"},
    {"TokenPath", "POST /oauth/token: 401"},
    {"CustomMethod", "POST /v1/token:refresh"},
    {"SchemeInProse", "Basic authentication is off"},
    {"Placeholder", "pass <token> to it"},
    {"GraphQlVariable", "query($password: String!) { f(password: $password) }"},
    {"ModelTokens",
     R"({"tokens":["Hello","world"],"usage":{"tokens":{"input":5}},"model":"claude-sonnet-4-5-20250929"})"},
    {"JsonSchema", R"({"password":{"type":"string","description":"The password"}})"},
    {"ToolName", R"({"name":"get_token","strict":true})"},
    {"WebhookName", "/v1/webhooks/order-created-v2"},
    {"WebhookId", "/v1/webhooks/wh_1a2b3c4d5e6f7g8h9i"},
    {"ObjectKey", "<Key>reports/1.csv</Key>"},
    {"EmailInPath", "http://example.test:8080/users/a@b.test"},
    {"EmailAfterUrl", R"({"a":"http://example.test:80","b":"c@d"})"},
    {"TokenCount", "tokens: 512"},
    {"EmptyQueryValue", R"({"url":"/a?token=","b":1})"},
    {"InvalidEscapes", "100% of a&b + c\\d"},
};
INSTANTIATE_TEST_SUITE_P(Syntaxes, OrdinaryTextTest, testing::ValuesIn(kOrdinaryTextCases),
                         test::kGetCaseName);

TEST(Redactor, FingerprintsDependOnValueAndKey) {
  const Redactor redactor;
  EXPECT_EQ(redactor.ComputeFingerprint("a"), redactor.ComputeFingerprint("a"));
  EXPECT_NE(redactor.ComputeFingerprint("a"), redactor.ComputeFingerprint("b"));
  EXPECT_NE(redactor.ComputeFingerprint("a"), Redactor().ComputeFingerprint("a"));
  EXPECT_EQ(Redactor("shared").ComputeFingerprint("a"), Redactor("shared").ComputeFingerprint("a"));
  EXPECT_NE(Redactor("shared").ComputeFingerprint("a"), Redactor("other").ComputeFingerprint("a"));
}

TEST(Redactor, RegistersVariablesFlagsAndCredentials) {
  Redactor redactor;
  redactor.RegisterEnvironment(
      Environment{{"MY_TOKEN", "planted-1"}, {"DB", "mysql://u:planted-2@h"}, {"A", "ordinary"}});
  const std::vector<std::string> command = {"run", "--password", "planted-3", "-u", "me:planted-4"};
  redactor.RegisterCommand(command);
  redactor.RegisterCredential("Basic bWU6cGxhbnRlZC01");
  redactor.RegisterCredential("a=planted-6; b=planted-7");
  const std::string masked = redactor.Redact(
      "ordinary planted-1 planted-2 planted-3 planted-4 planted-5 planted-6 planted-7");
  EXPECT_THAT(masked, testing::AllOf(HasSubstr("ordinary"), Not(HasSubstr("planted"))));
  EXPECT_THAT(Join(Redactor().Redact(command), " "), Not(HasSubstr("planted")));
}

using CompoundValueTest = testing::TestWithParam<RedactionCase>;

TEST_P(CompoundValueTest, IsMaskedCompletely) {
  EXPECT_THAT(Redactor().Redact(GetParam().text), Not(HasSubstr("SECRET")));
}

constexpr RedactionCase kCompoundValueCases[] = {
    {"Cookies", "Cookie: a=SECRET; b=SECRET"},
    {"CustomScheme", "Authorization: Custom SECRET"},
    {"Punctuation", "password: SECRET;SECRET)SECRET"},
    {"DigestParameters", R"(Authorization: Digest username="a", response="SECRET")"},
    {"AtSignInUrlPassword", "mysql://u:SECRET@SECRET@db/x"},
    {"SlashInUrlPassword", "mysql://u:SECRET/SECRET@db/x"},
    {"EscapedQuote", R"({"password":"SECRET\"SECRET"})"},
    {"CommaInQuery", "?token=SECRET,SECRET&a=1"},
    {"EncryptedPrivateKey",
     "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC\n\nSECRET"},
    {"TokenAfterEscape", R"("line\nsk-SECRETSECRETSECRET")"},
    {"WebhookPath", "/hooks/SECRET1a2b3c4d5e6f"},
    {"TeamsWebhook", "/webhookb2/a@b/IncomingWebhook/SECRET1a2b3c4d5e6f/c"},
};
INSTANTIATE_TEST_SUITE_P(Syntaxes, CompoundValueTest, testing::ValuesIn(kCompoundValueCases),
                         test::kGetCaseName);

TEST(Redactor, KeepsMaskOnlyNamesOutOfAuthentication) {
  for (const char* name : {"X-Session-Id", "cvc", "password_confirmation", "otp"}) {
    EXPECT_FALSE(IsAuthenticationName(name)) << name;
  }
  EXPECT_TRUE(IsAuthenticationName("x-api-key"));
}

struct CommandCase {
  const char* name;
  std::vector<std::string> command;
};

using SecretArgumentTest = testing::TestWithParam<CommandCase>;

TEST_P(SecretArgumentTest, IsMaskedCompletely) {
  EXPECT_THAT(Join(Redactor().Redact(GetParam().command), " "), Not(HasSubstr("SECRET")));
}

const CommandCase kSecretArgumentCases[] = {
    {"Ampersand", {"--password=SECRET&SECRET"}},
    {"Space", {"--token=SECRET SECRET"}},
    {"UserFlag", {"--user=alice:SECRET"}},
    {"AttachedUserFlag", {"-ualice:SECRET"}},
    {"KeyAsUserName", {"-u", "SECRET:"}},
    {"LeadingHyphen", {"--password", "-SECRET"}},
    {"Variable", {"--env", "API_KEY_ACME=SECRET SECRET"}},
    {"AttachedVariable", {"--env=TOKEN=SECRET SECRET"}},
    {"ShellScript", {"sh", "-c", "run --password 'SECRET SECRET' && TOKEN=SECRET\\ SECRET run"}},
    {"Webhook", {"--webhook", "https://chat.test/in/SECRET1a2b3"}},
};
INSTANTIATE_TEST_SUITE_P(Flags, SecretArgumentTest, testing::ValuesIn(kSecretArgumentCases),
                         test::kGetCaseName);

using OrdinaryArgumentTest = testing::TestWithParam<CommandCase>;

TEST_P(OrdinaryArgumentTest, IsUnchanged) {
  EXPECT_EQ(Redactor().Redact(GetParam().command), GetParam().command);
}

const CommandCase kOrdinaryArgumentCases[] = {
    {"FlagWithoutValue", {"--auth", "--verbose"}},
    {"NegatedFlag", {"--no-auth", "orders"}},
    {"NumericSetting", {"TOKEN_BUDGET=100000"}},
    {"PathSetting", {"PASSWORD_RESET_ROUTE=/orders"}},
    {"TokenCount", {"--max-tokens", "500000"}},
    {"TokenFile", {"--token-file", "/run/a"}},
    {"ShellExpansion", {"sh", "-c", "run --token \"$T\" -v"}},
    {"UnbufferedFlag", {"-u", "job.py"}},
};
INSTANTIATE_TEST_SUITE_P(Flags, OrdinaryArgumentTest, testing::ValuesIn(kOrdinaryArgumentCases),
                         test::kGetCaseName);

TEST(Redactor, RegistersOnlyTheTokenOfAWebhookUrl) {
  Redactor redactor;
  redactor.RegisterEnvironment({{"OPS_WEBHOOK", "https://chat.test/incoming/a1b2c3d4?c=e5f6g7h8"},
                                {"ORDER_HOOK_URL", "https://shop.test/events/order-created"},
                                {"SLACK_WEBHOOK_URL", "{url}/services/T0000/B0000000/retrial"},
                                {"API_URL", "https://shop.test/tenants/i9j8k7l6"}});
  EXPECT_THAT(redactor.GetRegisteredSecrets(), testing::ElementsAre("a1b2c3d4", "e5f6g7h8"));
}

TEST(Redactor, InvalidatesCleanTextCacheOnRegistration) {
  Redactor redactor;
  const std::string text = "it was planted-1 all along";
  EXPECT_EQ(redactor.Redact(text), text);
  redactor.RegisterSecret("planted-1");
  EXPECT_THAT(redactor.Redact(text), Not(HasSubstr("planted")));
}

TEST(Redactor, EvictsOldestCredentials) {
  Redactor redactor;
  redactor.RegisterSecret("from-the-start");
  for (int number = 0; number < 3000; ++number) {
    redactor.RegisterCredential("cred-" + std::to_string(number) + "!");
  }
  EXPECT_LT(redactor.GetRegisteredSecrets().size(), 600U);
  EXPECT_EQ(redactor.Redact("from-the-start cred-2999!"),
            redactor.Mask("from-the-start") + " " + redactor.Mask("cred-2999!"));
}

TEST(Redactor, MasksSecretAtAnyOffsetAndExcerptLimit) {
  std::mt19937 random(6);
  const auto make_noise = [&](size_t size) {
    std::string bytes;
    while (bytes.size() < size) bytes += static_cast<char>(random());
    return ReplaceAll(bytes, "Z", "z");
  };
  for (int round = 0; round < 500; ++round) {
    Redactor redactor;
    const std::string secret(20 + random() % 400, 'Z');
    const std::string forms[] = {"<" + secret + ">", " sk-" + secret + " ",
                                 "\n\"token\":\"" + secret + "\""};
    if (round % 3 == 0) redactor.RegisterSecret(secret);
    const std::string text =
        make_noise(random() % 300) + forms[round % 3] + make_noise(random() % 2000);
    ASSERT_THAT(redactor.GetExcerpt(text, random() % 600), Not(HasSubstr("Z"))) << round;
    const std::string masked = redactor.Redact(text);
    ASSERT_EQ(redactor.Redact(masked), masked) << round;
  }
}

}  // namespace
}  // namespace retrial
