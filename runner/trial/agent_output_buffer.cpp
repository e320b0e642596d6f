#include "runner/trial/agent_output_buffer.h"

#include <format>
#include <vector>

#include "base/text.h"

namespace retrial {
namespace {

/// Returns the start of the first line from `offset` on, or of the first character if the line is
/// so long that skipping it would lose much output.
size_t FindOutputBoundary(std::string_view text, size_t offset, size_t max_distance) {
  const size_t distance = text.substr(offset, max_distance).find('\n');
  if (distance != std::string_view::npos) return offset + distance + 1;
  const size_t limit = offset + 3;
  while (offset < limit && (text[offset] & 0xC0) == 0x80) ++offset;
  return offset;
}

}  // namespace

void AgentOutputBuffer::Append(std::string_view bytes) {
  total_size_ += bytes.size();
  head_.append(bytes.substr(0, kBufferSize - head_.size()));
  tail_.append(bytes);
  if (tail_.size() > 4 * kBufferSize) tail_.erase(0, tail_.size() - kBufferSize);
}

std::string AgentOutputBuffer::GetRedactedText(const Redactor& redactor) const {
  constexpr size_t kMaxLineSize = 1024;
  if (total_size_ <= kBufferSize) return redactor.Redact(head_);
  const std::string_view tail = std::string_view(tail_).substr(tail_.size() - kBufferSize);
  const size_t head_end = FindOutputBoundary(head_, kMaxPartSize - kMaxLineSize, kMaxLineSize);
  const size_t tail_begin = FindOutputBoundary(tail, tail.size() - kMaxPartSize, kMaxLineSize);
  const std::string head = redactor.RedactRange(head_, 0, head_end);
  return std::format("{}{}[{} bytes left out]\n{}", head, head.ends_with('\n') ? "" : "\n",
                     total_size_ - head_end - (tail.size() - tail_begin),
                     redactor.RedactRange(tail, tail_begin, tail.size()));
}

std::string GetLastLines(std::string_view text, size_t line_count) {
  constexpr size_t kMaxLineSize = 300;
  const std::vector<std::string_view> lines = Split(text, '\n');
  std::vector<std::string> last_lines;
  for (const std::string_view line : std::span(lines).last(std::min(line_count, lines.size()))) {
    const std::vector<std::string_view> redraws = Split(line, '\r');
    if (!redraws.empty()) last_lines.push_back(TruncateUtf8(redraws.back(), kMaxLineSize));
  }
  return Join(last_lines, "\n");
}

}  // namespace retrial
