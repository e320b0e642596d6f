#pragma once

#include "mock/dialects/dialect.h"

namespace retrial::dialects {

using DialectFactory = std::unique_ptr<Dialect>(MockContext& context);

DialectFactory MakeAlertSink, MakePagerDuty, MakeSentry, MakeAlertmanager, MakeTelemetry;
DialectFactory MakeAnthropic, MakeGemini, MakeOpenAiChat, MakeOpenAiResponses, MakeOpenAiUtilities;
DialectFactory MakeCloudflareQueues, MakeGitHub, MakeMcp, MakeSlackWebApi, MakeSlackWebhook,
    MakeSqs, MakeStripe;
DialectFactory MakeAwsJson, MakeNotifier, MakeOllama, MakeS3, MakeSns;
/// Returns null if no recording or OpenAPI file is loaded.
DialectFactory MakeReplay;
DialectFactory MakeGraphql, MakeGeneric;

/// In matching order: specific providers, then recordings and OpenAPI files, then heuristics. The
/// last dialect accepts every request.
constexpr DialectFactory* kDialectFactories[] = {
    // Alerting and telemetry.
    MakeAlertSink,
    MakePagerDuty,
    MakeSentry,
    MakeAlertmanager,
    MakeNotifier,
    MakeTelemetry,
    // Models.
    MakeAnthropic,
    MakeGemini,
    MakeOllama,
    MakeOpenAiChat,
    MakeOpenAiResponses,
    MakeOpenAiUtilities,
    // Services.
    MakeCloudflareQueues,
    MakeGitHub,
    MakeMcp,
    MakeSlackWebApi,
    MakeSlackWebhook,
    MakeSqs,
    MakeAwsJson,
    MakeS3,
    MakeSns,
    MakeStripe,
    // Recordings and OpenAPI files.
    MakeReplay,
    // Fallbacks.
    MakeGraphql,
    MakeGeneric,
};

}  // namespace retrial::dialects
