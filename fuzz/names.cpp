// Reads the input as a DNS query, and as a hosts file.

#include "isolation/network/name_table.h"

#include "fuzz/target.h"

namespace retrial {

void Fuzz(std::string_view input) {
  NameTable table(input, "machine");
  const std::optional<std::string> response = table.AnswerQuery(input);
  if (!response) return;
  Require(response->starts_with(input.substr(0, 2)), "a response has the query's id");
  Require(response == table.AnswerQuery(input), "a name keeps its address");
}

}  // namespace retrial
