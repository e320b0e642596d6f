#pragma once

#include "journal/redactor.h"
#include "recordings/exchange.h"

namespace retrial {

/// Registers the values of the secret-named fields and cookies in `exchange`, so that they are also
/// masked under any other name.
void RegisterExchangeSecrets(const RecordedExchange& exchange, Redactor& redactor);

/// JSON stays valid, and equal secrets get equal masks, so the result can be replayed.
RecordedExchange RedactExchange(RecordedExchange exchange, const Redactor& redactor);

}  // namespace retrial
