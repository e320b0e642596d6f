#pragma once

#include <map>

#include "base/files.h"

namespace retrial {

/// SHA-256 digests in hexadecimal, by path relative to an output directory.
using Checksums = std::map<std::string, std::string>;

std::string ComputeSha256(std::string_view bytes);
/// Empty unless `path` is a readable regular file.
std::optional<std::string> ComputeFileSha256(const Path& path);

/// The output format of `sha256sum`.
std::string FormatChecksums(const Checksums& checksums);
/// One digest for all the journals: what `grep '\.jsonl$' SHA256SUMS | sha256sum` prints.
std::string ComputeJournalsDigest(Checksums checksums);
/// Empty unless SHA256SUMS is byte for byte the output of FormatChecksums(), and every path in it
/// is inside `directory`.
std::optional<Checksums> ReadChecksums(const Path& directory);

}  // namespace retrial
