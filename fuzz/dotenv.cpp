// Parses the input as a dotenv file.

#include "journal/redaction/dotenv.h"

#include "fuzz/target.h"

namespace retrial {

void Fuzz(std::string_view input) {
  for (const DotenvEntry& entry : ParseDotenv(input)) {
    Require(!entry.name.empty() && !entry.values.empty(), "an entry has a name and a value");
  }
}

}  // namespace retrial
