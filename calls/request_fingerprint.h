#pragma once

#include <cstdint>
#include <vector>

#include "calls/hash.h"
#include "calls/route_key.h"

namespace retrial {

/// The hashed name and value of a path segment, a query parameter, a header or a leaf of the body.
struct FieldHash {
  uint64_t name = 0;
  uint64_t value = 0;
  bool is_header = false;  ///< Headers distinguish calls, but are not part of the payload digest.
  bool mentions_failure = false;  ///< The value contains a word such as `failed`.
  bool is_incidental = false;     ///< That word is in an annotation, or explains a retry.
};
template <>
struct WireFormat<FieldHash>
    : WireFields<FieldHash, WireField<"name", &FieldHash::name>,
                 WireField<"value", &FieldHash::value>,
                 WireField<"is_header", &FieldHash::is_header>,
                 WireField<"mentions_failure", &FieldHash::mentions_failure>,
                 TransientField<&FieldHash::is_incidental>> {};

/// The hashed fields by which requests are compared. It omits credentials, transport headers and
/// retry metadata such as an attempt counter.
struct RequestFingerprint {
  RouteKey route;
  std::vector<FieldHash> fields;  ///< Sorted by name if the fingerprint is comparable.
  uint64_t body_digest = 0;       ///< Replaces the body's fields if it is not comparable.
  bool body_has_credential = false;
};
template <>
struct WireFormat<RequestFingerprint>
    : WireFields<RequestFingerprint, WireField<"route", &RequestFingerprint::route>,
                 WireField<"traits", &RequestFingerprint::fields>,
                 TransientField<&RequestFingerprint::body_digest>,
                 TransientField<&RequestFingerprint::body_has_credential>> {};

/// The sorted `FieldHash::name` of each field that comparisons and digests ignore.
using VolatileFieldSet = std::vector<uint64_t>;

/// Without `is_comparable` this is faster, but the result supports only digests and cannot be
/// compared field by field.
RequestFingerprint ComputeFingerprint(const Request& request, std::string_view operation,
                                      bool is_comparable = true);

/// Returns the `FieldHash::name` of the path segment at `index`.
uint64_t HashSegmentName(size_t index);

/// Returns the `FieldHash::name` of each field that has different values or is in only one
/// fingerprint, except for `volatile_fields`.
std::vector<uint64_t> FindDifferingFields(const RequestFingerprint& left,
                                          const RequestFingerprint& right,
                                          const VolatileFieldSet& volatile_fields);

/// Equal for fingerprints on one route that differ only in `volatile_fields`.
uint64_t ComputeSignature(const RequestFingerprint& fingerprint,
                          const VolatileFieldSet& volatile_fields);
/// The signature without headers, formatted as text.
std::string ComputePayloadDigest(const RequestFingerprint& fingerprint,
                                 const VolatileFieldSet& volatile_fields);

}  // namespace retrial
