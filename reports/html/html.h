#pragma once

// Components of HTML pages. Text can enter an Html value only through escaping.

#include <format>
#include <span>

#include "reports/formats/run_summary.h"

namespace retrial {

/// A fragment of HTML markup.
class Html {
  /// The type that an argument of type `T` has when it reaches std::format.
  template <typename T>
  using Markup =
      std::conditional_t<std::is_arithmetic_v<T>, T,
                         std::conditional_t<std::same_as<T, Html>, std::string_view, std::string>>;

 public:
  /// A format string that is checked against `Arguments` at compile time. It must be a constant
  /// expression, so run-time text cannot be used as markup.
  template <typename... Arguments>
  using Pattern = std::format_string<Markup<Arguments>...>;

  Html() = default;
  /// Escapes `text` for an element or a quoted attribute. Line breaks are kept.
  static Html FromText(std::string_view text);

  /// `pattern` is markup. String arguments are escaped; numbers and Html arguments are not.
  template <typename... Arguments>
  static Html Format(Pattern<Arguments...> pattern, const Arguments&... arguments) {
    Html html;
    html.markup_ = std::format(pattern, ToMarkup(arguments)...);
    return html;
  }

  template <typename... Arguments>
  void AppendFormat(Pattern<Arguments...> pattern, const Arguments&... arguments) {
    *this += Format(pattern, arguments...);
  }

  Html& operator+=(const Html& other) {
    markup_ += other.markup_;
    return *this;
  }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  template <typename T>
  static Markup<T> ToMarkup(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else if constexpr (std::same_as<T, Html>) {
      return value.markup_;
    } else {
      return FromText(value).markup_;
    }
  }

  std::string markup_;
};

/// A document styled by report.css. Its content security policy blocks scripts and all requests.
std::string RenderPage(std::string_view title, const Html& body, std::string_view extra_css = "");

/// The page kind, the verdict, the tested command (`subject`), and a line of run properties.
Html RenderPageHeader(std::string_view kind, DisplayStatus status, std::string_view headline,
                      std::string_view subject, const std::vector<std::string>& properties);

/// A symbol and a label, so that the status is readable without colour.
Html RenderBadge(DisplayStatus status);

/// A section with a heading; empty if `content` is empty.
Html RenderSection(std::string_view id, std::string_view title, const Html& content);

/// Empty if `rows` is empty.
Html RenderTable(const std::vector<std::string>& columns, const Html& rows,
                 std::string_view css_class = "");

/// The section's paragraphs and table, without its title.
Html RenderSectionBody(const ReportSection& section);

Html RenderDiagnostics(const std::vector<Diagnostic>& diagnostics);

}  // namespace retrial
