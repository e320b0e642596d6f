// Redacts the input as a text, and as a command with one argument per line. This covers the field
// scanner, the token patterns, the escape decoders and the shell word splitter.

#include "base/text.h"
#include "fuzz/target.h"
#include "journal/redaction/escapes.h"
#include "journal/redactor.h"

namespace retrial {

void Fuzz(std::string_view input) {
  for (const SecretSpan span : SecretFinder().Find(input)) {
    Require(!span.empty() && span.end <= input.size(), "a span is a non-empty range of the input");
  }
  for (const EscapeScheme scheme : kEscapeSchemes) {
    const DecodedText decoded(scheme, input);
    if (decoded.text().empty()) continue;
    Require(decoded.MapToSource({0, decoded.text().size()}).end <= input.size(),
            "a decoded range maps into the source");
  }

  const std::string secret = "planted \"sécret\"";
  Redactor redactor("fuzz");
  redactor.RegisterSecret(secret);
  const std::string text = Concat(input.substr(0, input.size() / 2), secret, input);
  Require(!redactor.Redact(text).contains(secret), "a registered secret is masked in any context");
  Require(redactor.GetExcerpt(text, 64).size() <= 64 + std::string_view("…").size(),
          "an excerpt respects max_bytes");

  const std::vector<std::string_view> lines = Split(input, '\n');
  const std::vector<std::string> command(lines.begin(), lines.end());
  redactor.RegisterCommand(command);
  Require(redactor.Redact(command).size() == command.size(), "the argument count is unchanged");
}

}  // namespace retrial
