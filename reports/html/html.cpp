#include "reports/html/html.h"

#include <array>
#include <format>

#include "base/text.h"
#include "reports/assets.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

std::string_view GetStatusSymbol(DisplayStatus status) {
  constexpr std::array<std::string_view, 7> kSymbols = {"–", "✓", "?", "!", "≈", "?", "✕"};
  return kSymbols[static_cast<size_t>(status)];
}

std::string EscapeHtmlLine(std::string_view line) {
  std::string markup = ReplaceAll(EscapeControlCharacters(line), "&", "&amp;");
  markup = ReplaceAll(ReplaceAll(std::move(markup), "<", "&lt;"), ">", "&gt;");
  return ReplaceAll(ReplaceAll(std::move(markup), "\"", "&quot;"), "'", "&#39;");
}

}  // namespace

Html Html::FromText(std::string_view text) {
  Html html;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    html.markup_ += EscapeHtmlLine(text.substr(0, end)) + "\n";
    text.remove_prefix(end + 1);
  }
  html.markup_ += EscapeHtmlLine(text);
  return html;
}

std::string RenderPage(std::string_view title, const Html& body, std::string_view extra_css) {
  return std::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>
{}{}</style>
</head>
<body>
<main>
{}</main>
</body>
</html>
)",
                     Html::FromText(title).markup(), GetReportAsset("report.css"), extra_css,
                     body.markup());
}

Html RenderPageHeader(std::string_view kind, DisplayStatus status, std::string_view headline,
                      std::string_view subject, const std::vector<std::string>& properties) {
  Html header = Html::Format(R"(<header class="{}"><p class="brand"><b>Retrial</b> {}</p>)"
                             R"(<h1><span class="symbol" aria-hidden="true">{}</span>{}</h1>)",
                             GetWireName(status), kind, GetStatusSymbol(status), headline);
  if (!subject.empty()) header.AppendFormat(R"(<p class="subject"><code>{}</code></p>)", subject);
  header.AppendFormat("<p class=\"properties\">{}</p></header>\n", Join(properties, " · "));
  return header;
}

Html RenderBadge(DisplayStatus status) {
  return Html::Format(R"(<span class="badge {}"><span aria-hidden="true">{}</span> {}</span>)",
                      GetWireName(status), GetStatusSymbol(status), ToLower(GetLabel(status)));
}

Html RenderSection(std::string_view id, std::string_view title, const Html& content) {
  if (content.empty()) return {};
  return Html::Format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, content);
}

Html RenderTable(const std::vector<std::string>& columns, const Html& rows,
                 std::string_view css_class) {
  if (rows.empty()) return {};
  Html head;
  for (const std::string& column : columns) head.AppendFormat(R"(<th scope="col">{}</th>)", column);
  return Html::Format(R"(<div class="scroll"><table class="{}"><thead><tr>{}</tr></thead>)"
                      "<tbody>{}</tbody></table></div>\n",
                      css_class, head, rows);
}

Html RenderSectionBody(const ReportSection& section) {
  Html body;
  for (const std::string& paragraph : section.paragraphs)
    body.AppendFormat("<p>{}</p>\n", paragraph);
  Html rows;
  for (const auto& row : section.rows) {
    Html cells;
    for (const std::string& cell : row) cells.AppendFormat("<td>{}</td>", cell);
    rows.AppendFormat("<tr>{}</tr>\n", cells);
  }
  return body += RenderTable(section.columns, rows);
}

Html RenderDiagnostics(const std::vector<Diagnostic>& diagnostics) {
  Html boxes;
  for (const Diagnostic& diagnostic : diagnostics) {
    Html box = Html::Format("<p><b>{}</b></p>", diagnostic.text);
    if (!diagnostic.output.empty())
      box.AppendFormat("<pre>{}</pre>", ReplaceAll(diagnostic.output, "\t", "    "));
    if (!diagnostic.hint.empty()) box.AppendFormat(R"(<p class="hint">{}</p>)", diagnostic.hint);
    boxes.AppendFormat("<div class=\"diagnostic\" role=\"note\">{}</div>\n", box);
  }
  return boxes;
}

}  // namespace retrial
