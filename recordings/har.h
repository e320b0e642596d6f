#pragma once

#include <span>
#include <vector>

#include "base/files.h"
#include "recordings/exchange.h"

namespace retrial {

/// Whether a response with `status` represents the API's normal behaviour.
bool IsReplayableStatus(int status);

/// Returns the replayable exchanges of a HAR file, oldest first, without page assets, preflights,
/// unanswered requests, transient failures or authentication errors. Throws a ConfigError if there
/// are none. The exchanges are not redacted.
std::vector<RecordedExchange> LoadHar(const Path& file);

/// Writes HAR 1.2, with one entry per line.
std::string SerializeHar(std::span<const RecordedExchange> exchanges,
                         std::string_view retrial_version);

}  // namespace retrial
