#pragma once

// Guesses from names. Misclassifying a write as a read hides its duplicates, so an ambiguous name
// is a write. No result here makes a request safe to repeat against a real upstream.

#include <string_view>

namespace retrial {

/// Whether the name of an RPC method, a tool or an action suggests that it only reads:
/// `eth_getBalance`, `list_issues`, `orders.get`; not `findAndRemove` or `mark_read`.
bool IsReadOperationName(std::string_view name);

/// The same for a name that may also be a resource's, such as the last segment of a path:
/// `getOrder`, `orders.list`; not `list-items` or `savedSearch`.
bool IsReadEndpointName(std::string_view name);

/// Whether the last segment of a path is a conventional query endpoint: `search`, `_mget`.
bool IsQueryEndpointName(std::string_view name);

/// Whether the name suggests full-text search, whose query is prose and not a statement.
bool IsTextSearchName(std::string_view name);

}  // namespace retrial
