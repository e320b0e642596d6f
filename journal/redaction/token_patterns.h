#pragma once

#include "journal/redaction/secret_span.h"

namespace retrial {

/// A prefilter for FindTokenPatterns(): whether the literal that starts some pattern has its first
/// anchor byte, one of `:-_./ABJ`, at `offset`.
bool IsTokenPatternAnchor(std::string_view text, size_t offset);

/// Appends the secrets that are recognisable by format: vendor tokens, private keys, the user
/// information of a URL, and the token in a webhook URL.
void FindTokenPatterns(std::string_view text, SecretSpans& spans);

/// Appends the opaque path segments and query values of `url`, which is known to be a webhook's
/// and may lack the scheme and host.
void FindWebhookTokens(std::string_view url, SecretSpans& spans);

}  // namespace retrial
