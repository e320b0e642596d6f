#pragma once

#include <string>
#include <string_view>

namespace retrial {

/// Normalizes SQL, Cypher, SPARQL or a similar language for pattern matching. The result is ASCII
/// in lower case, with one space after each word and each punctuation character. Comments are
/// removed, and each string literal, quoted identifier or IRI becomes the word `_`.
std::string TokenizeStatement(std::string_view text);

}  // namespace retrial
