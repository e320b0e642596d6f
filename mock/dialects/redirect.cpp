#include <algorithm>

#include "base/text.h"
#include "mock/mock.h"

namespace retrial {
namespace {

constexpr std::string_view kDummyKey = "retrial-dummy-key";

struct ProviderVariable {
  const char* name;
  std::string_view value;  ///< `{url}` is the mock, and `{authority}` its host and port.
};

constexpr ProviderVariable kAlwaysSet[] = {
    {"OPENAI_BASE_URL", "{url}/v1"},
    {"OPENAI_API_KEY", kDummyKey},
    {"ANTHROPIC_BASE_URL", "{url}"},
    {"ANTHROPIC_API_KEY", kDummyKey},
    {"GOOGLE_GEMINI_BASE_URL", "{url}"},
    {"GOOGLE_VERTEX_BASE_URL", "{url}"},
    {"GEMINI_API_KEY", kDummyKey},
    {"OLLAMA_HOST", "{url}"},
    {"AWS_ENDPOINT_URL", "{url}"},
    {"AWS_ACCESS_KEY_ID", "RETRIALDUMMYKEYID"},
    {"AWS_SECRET_ACCESS_KEY", kDummyKey},
    {"CLOUDFLARE_BASE_URL", "{url}/client/v4"},
    {"CLOUDFLARE_API_TOKEN", kDummyKey},
    {"GITHUB_API_URL", "{url}"},
    {"GITHUB_TOKEN", kDummyKey},
    {"STRIPE_API_KEY", "sk_test_retrial"},
    {"STRIPE_SECRET_KEY", "sk_test_retrial"},
    {"SLACK_BOT_TOKEN", "xoxb-retrial"},
};

/// Set only if inherited, because setting one can enable a feature, or make an SDK select another
/// service or authentication method.
constexpr ProviderVariable kSetIfInherited[] = {
    {"OPENAI_API_BASE", "{url}/v1"},
    {"OPENAI_ADMIN_KEY", kDummyKey},
    {"AZURE_OPENAI_ENDPOINT", "{url}"},
    {"AZURE_OPENAI_BASE_PATH", "{url}/openai/deployments"},
    {"AZURE_OPENAI_API_KEY", kDummyKey},
    {"AZURE_OPENAI_AD_TOKEN", kDummyKey},
    {"AZURE_API_BASE", "{url}"},
    {"AZURE_API_KEY", kDummyKey},
    {"ANTHROPIC_API_URL", "{url}"},
    {"ANTHROPIC_API_BASE", "{url}"},
    {"ANTHROPIC_AUTH_TOKEN", kDummyKey},
    {"GOOGLE_API_KEY", kDummyKey},
    {"GOOGLE_GENERATIVE_AI_API_KEY", kDummyKey},
    {"AWS_ENDPOINT_URL_SQS", "{url}"},
    {"AWS_SESSION_TOKEN", kDummyKey},
    {"AWS_SECURITY_TOKEN", kDummyKey},
    {"AWS_BEARER_TOKEN_BEDROCK", kDummyKey},
    {"CLOUDFLARE_API_KEY", kDummyKey},
    {"GITHUB_GRAPHQL_URL", "{url}/graphql"},
    {"GH_TOKEN", kDummyKey},
    {"SLACK_TOKEN", "xoxb-retrial"},
    {"SLACK_USER_TOKEN", "xoxp-retrial"},
    {"SLACK_APP_TOKEN", "xapp-retrial"},
    {"SLACK_WEBHOOK_URL", "{url}/services/T0000/B0000/retrial"},
    {"SENTRY_DSN", "http://retrial@{authority}/1"},
    {"PAGERDUTY_ROUTING_KEY", "00000000000000000000000000000000"},
    {"OTEL_EXPORTER_OTLP_ENDPOINT", "{url}"},
    {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "{url}/v1/traces"},
    {"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "{url}/v1/metrics"},
    {"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "{url}/v1/logs"},
    {"LANGSMITH_ENDPOINT", "{url}"},
    {"LANGCHAIN_ENDPOINT", "{url}"},
    {"LANGCHAIN_API_KEY", kDummyKey},
    {"LANGFUSE_HOST", "{url}"},
    {"LANGFUSE_BASE_URL", "{url}"},
    {"LANGFUSE_SECRET_KEY", kDummyKey},
    {"GROQ_BASE_URL", "{url}"},
    {"HF_TOKEN", kDummyKey},
};

/// Each has a NAME_API_KEY, which is replaced if inherited.
constexpr std::string_view kOtherVendors[] = {
    "CEREBRAS",  "CO",      "COHERE",     "DEEPINFRA",  "DEEPSEEK", "FIREWORKS", "GROQ",
    "LANGSMITH", "MISTRAL", "OPENROUTER", "PERPLEXITY", "TOGETHER", "VOYAGE",    "XAI"};

}  // namespace

void RedirectProviders(Environment& environment, const std::string& url) {
  const auto is_set = [&](const std::string& name) {
    const auto found = environment.find(name);
    return found != environment.end() && !found->second.empty();
  };
  const auto set_variable = [&](const ProviderVariable& variable) {
    const std::string value = ReplaceAll(std::string(variable.value), "{url}", url);
    environment[variable.name] = ReplaceAll(value, "{authority}", url.substr(url.find("//") + 2));
  };
  // Variables that would override the service or credential that an inherited variable selects.
  std::vector<std::string_view> skipped_names;
  const auto skip_if_inherited = [&](const char* name, const char* inherited) {
    if (!is_set(name) && is_set(inherited)) skipped_names.emplace_back(name);
  };
  if (!is_set("OPENAI_API_KEY")) skip_if_inherited("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT");
  skip_if_inherited("OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT");
  skip_if_inherited("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN");
  skip_if_inherited("GEMINI_API_KEY", "GOOGLE_API_KEY");
  skip_if_inherited("CLOUDFLARE_API_TOKEN", "CLOUDFLARE_API_KEY");

  for (const ProviderVariable& variable : kSetIfInherited) {
    if (is_set(variable.name)) set_variable(variable);
  }
  for (const std::string_view vendor : kOtherVendors) {
    const std::string name = std::string(vendor) + "_API_KEY";
    if (is_set(name)) environment[name] = kDummyKey;
  }
  for (const ProviderVariable& variable : kAlwaysSet) {
    if (!std::ranges::contains(skipped_names, variable.name)) set_variable(variable);
  }

  // A profile would override the dummy keys. It may also have supplied the region, so one is set.
  environment.erase("AWS_PROFILE");
  environment.erase("AWS_DEFAULT_PROFILE");
  environment.erase("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
  std::string region = "us-east-1";
  for (const char* name : {"AWS_DEFAULT_REGION", "AWS_REGION"}) {
    if (is_set(name)) region = environment[name];
  }
  for (const char* name : {"AWS_DEFAULT_REGION", "AWS_REGION"}) {
    if (!is_set(name)) environment[name] = region;
  }
}

}  // namespace retrial
