#include "mock/replay/recording_selector.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "calls/decompress.h"
#include "mock/dialects/generic/generic.h"
#include "mock/replay/pagination.h"
#include "mock/replay/response_layout.h"
#include "mock/replay/substitution.h"
#include "mock/store/collections.h"
#include "recordings/secrets.h"

namespace retrial::dialects {
namespace {

constexpr size_t kMaxDecompressedBytes = 256 << 20;

/// Some proxies save the body still compressed.
std::string DecompressBody(const RecordedExchange& exchange) {
  if (!exchange.body.starts_with("\x1f\x8b") ||
      ContainsAny(exchange.GetMediaType(), {"zip", "octet", "tar"})) {
    return exchange.body;
  }
  return Decompress("gzip", exchange.body, kMaxDecompressedBytes).value_or(exchange.body);
}

void SplitIntoSseEvents(Response& response) {
  const std::string text = ReplaceAll(std::exchange(response.body, ""), "\r\n", "\n");
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find("\n\n", start), text.size());
    response.sse_events.push_back(text.substr(start, end - start) + "\n\n");
    start = end + 2;
  }
  if (!response.sse_events.empty()) response.finish_event_index = response.sse_events.size() - 1;
  if (response.finish_event_index > 0 && response.sse_events.back().contains("[DONE]"))
    --response.finish_event_index;
}

/// Removes the list items that do not match the page or the filters of `current`.
void AdaptRecordedList(const Request& recorded, const Request& current,
                       ResponseTemplate& response_template) {
  json::array* list =
      FindRecordList(response_template.body, GetResourceName(GetSubjectPath(current)));
  if (list == nullptr) return;
  const int64_t original_size = std::ssize(*list);
  if (GetRequestedPage(current) != GetRequestedPage(recorded)) {
    list->clear();
    MarkLastPage(response_template.body);
    std::erase_if(response_template.response.headers,
                  [](auto& header) { return ToLower(header.first) == "link"; });
    return;
  }
  for (const auto& [name, value] : ExtractFilters(current.query)) {
    if (recorded.GetQueryValue(name) == value || IsDate(value)) continue;
    const auto is_mismatch = [&](const json::value& item) {
      const json::value& field = GetValueAt(item, name);
      return !field.is_null() && !MatchesFilterValue(field, value);
    };
    list->erase(std::remove_if(list->begin(), list->end(), is_mismatch), list->end());
  }
  AdjustTotals(response_template.body, std::ssize(*list) - original_size);
}

}  // namespace

std::string GetSubjectPath(const Request& request) {
  const std::string action = GetActionName(request);
  return action.empty() ? request.path : request.path + "/" + action;
}

bool IsRecordedWrite(const RecordedExchange& exchange) {
  if (IsSafeMethod(exchange.request) || exchange.status >= 400) return false;
  static const RE2 kPageTelemetry(
      "(?i)analytics|collect$|track$|beacon|telemetry|metrics|/rum|/logs?$");
  return GuessCallKind(exchange.request) == CallKind::kWrite &&
         !RE2::PartialMatch(exchange.request.path, kPageTelemetry);
}

std::optional<ResponseTemplate> RecordingSelector::SelectTemplate(const Request& request,
                                                                  bool is_write, bool commit) {
  const ApiDescriptionIndex::MatchCandidates candidates =
      descriptions_.FindRecordedExchanges(request);
  if (candidates.exchanges.empty()) return std::nullopt;
  const size_t selected_index = is_write
                                    ? SelectWriteExchange(candidates, commit)
                                    : SelectReadExchange(candidates.exchanges, request, commit);
  RecordedExchange exchange = descriptions_.exchanges()[selected_index];
  exchange.body = DecompressBody(exchange);
  exchange = RedactExchange(std::move(exchange), descriptions_.redactor());
  // A link to the next page must lead back to the address that the job uses.
  if (request.host.empty()) {
    exchange.body =
        ReplaceAll(std::move(exchange.body), exchange.origin + "/", GetOrigin(request) + "/");
    for (auto& [name, value] : exchange.headers)
      value = ReplaceAll(value, exchange.origin, GetOrigin(request));
  }

  ResponseTemplate response_template{.response = {exchange.status, exchange.headers, exchange.body},
                                     .body = ParseJsonOrNull(exchange.body),
                                     .exchange_index = selected_index};
  if (exchange.GetMediaType() == "text/event-stream")
    SplitIntoSseEvents(response_template.response);
  if (candidates.is_exact) return response_template;
  ApplySubstitutions(ComputeSubstitutions(exchange.request, request), response_template.body,
                     response_template.response.headers);
  if (!is_write) AdaptRecordedList(exchange.request, request, response_template);
  return response_template;
}

/// Prefers successful exchanges unless the match is exact. A recorded error, such as the rejection
/// of a duplicate, applies only to the identical request.
size_t RecordingSelector::SelectWriteExchange(
    const ApiDescriptionIndex::MatchCandidates& candidates, bool commit) {
  std::vector<size_t> exchanges = candidates.exchanges;
  const auto is_rejected = [&](size_t index) {
    return descriptions_.exchanges()[index].status >= 400;
  };
  if (!candidates.is_exact && !std::ranges::all_of(exchanges, is_rejected))
    std::erase_if(exchanges, is_rejected);
  const auto first_unused = std::ranges::find_if(
      exchanges, [&](size_t index) { return !replayed_writes_.contains(index); });
  const size_t selected_index = first_unused == exchanges.end() ? exchanges.back() : *first_unused;
  if (commit) replayed_writes_.insert(selected_index);
  return selected_index;
}

/// A read that was recorded repeatedly with no write in between, as in polling, advances by one
/// exchange per request.
size_t RecordingSelector::SelectReadExchange(const std::vector<size_t>& exchanges,
                                             const Request& request, bool commit) {
  if (exchanges.size() == 1) return exchanges.front();
  const std::string key = request.target + ' ' + std::to_string(exchanges.front());
  const size_t* previous = read_cursors_.Find(key);
  size_t position = previous == nullptr ? 0 : *previous;
  for (size_t next = position + 1; next < exchanges.size(); ++next) {
    const std::optional<size_t> write = FindLastWriteBetween(exchanges[next - 1], exchanges[next]);
    if (write && !replayed_writes_.contains(*write)) break;
    if (write || (previous != nullptr && next == *previous + 1)) position = next;
  }
  if (commit) read_cursors_.Put(key, position);
  return exchanges[position];
}

std::optional<size_t> RecordingSelector::FindLastWriteBetween(size_t start_index,
                                                              size_t end_index) const {
  const std::vector<RecordedExchange>& exchanges = descriptions_.exchanges();
  for (size_t index = end_index - 1; index > start_index; --index) {
    if (exchanges[index].origin == exchanges[end_index].origin && IsRecordedWrite(exchanges[index]))
      return index;
  }
  return std::nullopt;
}

}  // namespace retrial::dialects
