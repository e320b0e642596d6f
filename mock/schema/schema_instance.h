#pragma once

#include "mock/dialects/responses.h"

namespace retrial::dialects {

/// Returns a deterministic instance of a JSON Schema, or of Gemini's variant. It favours values
/// that let an agent continue: arrays have an item, booleans are true unless their name is
/// negative, and null is the last choice. An unsatisfiable schema gets an approximation.
json::value GenerateInstance(const json::value& schema);

/// Like `GenerateInstance`, for a response whose references point into `document`. Includes
/// optional fields except errors. If `is_finished`, status fields have a terminal value.
json::value GenerateResponseInstance(const json::value& schema, const json::value& document,
                                     bool is_finished);

}  // namespace retrial::dialects
