#pragma once

#include <string>
#include <string_view>

#include "reports/formats/run_summary.h"

namespace retrial {

/// The capabilities of an output stream.
struct TerminalInfo {
  bool supports_color = false;
  size_t width = 0;  ///< 0 if it is not a terminal, in which case lines are not wrapped.
};

/// Respects NO_COLOR and TERM=dumb.
TerminalInfo GetTerminalInfo(int fd);

enum class TextStyle { kPlain, kBold, kDim, kRed, kGreen, kYellow };
TextStyle GetTextStyle(DisplayStatus status);

/// Builds text for a terminal or a CI log. All input passes through EscapeForCiLog().
class TerminalText {
 public:
  explicit TerminalText(TerminalInfo terminal) : terminal_(terminal) {}

  /// Continues the line, padded with spaces to `width`.
  TerminalText& Append(std::string_view text, TextStyle style = TextStyle::kPlain,
                       size_t width = 0);
  /// Appends `text`, word-wrapped with a hanging indent at the current column, and ends the line.
  void AppendWrapped(std::string_view text, TextStyle style = TextStyle::kPlain);
  void EndLine();

  const std::string& text() const { return text_; }

 private:
  TerminalInfo terminal_;
  std::string text_;
  size_t column_ = 0;
};

}  // namespace retrial
