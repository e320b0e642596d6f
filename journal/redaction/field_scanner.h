#pragma once

#include "journal/redaction/secret_span.h"

namespace retrial {

/// Finds the values of secret-named fields in JSON, forms, queries, multipart bodies, XML, GraphQL,
/// headers and log lines. It needs no content type and accepts truncated or invalid documents.
/// Call the methods with ascending offsets.
class FieldScanner {
 public:
  /// Appends the values to `spans`.
  FieldScanner(std::string_view text, SecretSpans& spans) : text_(text), spans_(spans) {}

  /// Scans the field whose `:` or `=` is at `offset`.
  void ScanField(size_t offset);
  /// Scans the XML element whose `<` is at `offset`.
  void ScanElement(size_t offset);

 private:
  SecretSpan FindFieldName(size_t separator_offset) const;
  size_t SkipSeparator(size_t offset) const;
  void ScanValue(std::string_view name, size_t offset, bool is_in_query);
  void ScanContainer(size_t offset, size_t min_element_size);
  void ScanLabelledValue(size_t name_offset, size_t label_offset);
  void ScanMultipartContent(size_t offset);
  void ScanTextNodes(size_t begin, size_t end);
  void AddValue(SecretSpan value);

  std::string_view text_;
  SecretSpans& spans_;
  // Ranges before these offsets are not scanned again, which keeps the total cost linear.
  size_t value_end_ = 0;
  size_t container_end_ = 0;
};

}  // namespace retrial
