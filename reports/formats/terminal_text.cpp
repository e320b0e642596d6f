#include "reports/formats/terminal_text.h"

#include <sys/ioctl.h>

#include <array>
#include <format>

#include "base/environment.h"
#include "base/text.h"
#include "reports/formats/escaping.h"

namespace retrial {

TerminalInfo GetTerminalInfo(int fd) {
  Environment environment = GetInheritedEnvironment();
  if (isatty(fd) == 0 || environment["TERM"] == "dumb") return {};
  winsize size{};
  const bool has_size = ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return {.supports_color = environment["NO_COLOR"].empty(),
          .width = has_size ? size.ws_col : size_t{80}};
}

TextStyle GetTextStyle(DisplayStatus status) {
  if (status == DisplayStatus::kPass) return TextStyle::kGreen;
  if (status == DisplayStatus::kFail) return TextStyle::kRed;
  return status == DisplayStatus::kSkipped || status == DisplayStatus::kAdvisoryInconclusive
             ? TextStyle::kDim
             : TextStyle::kYellow;
}

TerminalText& TerminalText::Append(std::string_view text, TextStyle style, size_t width) {
  constexpr std::array<std::string_view, 6> kSgrCodes = {"", "1", "2", "1;31", "32", "33"};
  const std::string escaped = EscapeForCiLog(text);
  if (terminal_.supports_color && style != TextStyle::kPlain) {
    text_ += std::format("\x1b[{}m{}\x1b[0m", kSgrCodes[static_cast<size_t>(style)], escaped);
  } else {
    text_ += escaped;
  }
  const size_t text_width = GetDisplayWidth(escaped);
  if (text_width < width) text_.append(width - text_width, ' ');
  column_ += std::max(text_width, width);
  return *this;
}

void TerminalText::AppendWrapped(std::string_view text, TextStyle style) {
  constexpr size_t kMinWrapWidth = 24;
  const size_t margin = column_;
  const size_t available_width =
      terminal_.width >= margin + kMinWrapWidth ? terminal_.width - margin : SIZE_MAX;
  std::string line;
  for (const std::string_view word : Split(text, ' ')) {
    if (!line.empty() && GetDisplayWidth(line) + 1 + GetDisplayWidth(word) >= available_width) {
      Append(std::exchange(line, ""), style).EndLine();
      Append("", TextStyle::kPlain, margin);
    }
    line.append(line.empty() ? "" : " ").append(word);
  }
  Append(line, style).EndLine();
}

void TerminalText::EndLine() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
  column_ = 0;
}

}  // namespace retrial
