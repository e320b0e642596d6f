#pragma once

#include <string>
#include <string_view>

namespace retrial::dialects {

/// Returns the digest in hexadecimal. SQS and S3 clients verify it.
std::string ComputeMd5(std::string_view bytes);

}  // namespace retrial::dialects
