#include "runner/planning/baseline.h"

#include <algorithm>
#include <set>

#include "journal/message_counts.h"
#include "runner/planning/call_names.h"

namespace retrial {
namespace {

template <typename Element>
std::vector<Element> ComputeSortedUnion(const std::vector<Element>& left,
                                        const std::vector<Element>& right) {
  std::set<Element> elements(left.begin(), left.end());
  elements.insert(right.begin(), right.end());
  return {elements.begin(), elements.end()};
}

}  // namespace

Baseline BuildBaseline(const CallCatalog& catalog, const ControlReport& first,
                       const ControlReport& second, const Redactor& redactor) {
  Baseline baseline{
      .duration = std::max(first.end.at, second.end.at),
      .output_digests = ComputeSortedUnion(first.end.output_digests, second.end.output_digests),
      .written_files = ComputeSortedUnion(first.end.written_files, second.end.written_files)};
  MessageCounts messages;
  for (const ObservedRequest& observed : first.requests) messages.AddAttempt(observed.attempt);
  baseline.acknowledged_message_count = messages.acknowledged_count;
  baseline.dead_lettered_message_count = messages.dead_lettered_count;
  for (const ControlReport* report : {&first, &second}) {
    baseline.unstable_output_digest_count =
        std::max(baseline.unstable_output_digest_count,
                 std::ssize(baseline.output_digests) - std::ssize(report->end.output_digests));
    int64_t byte_count = 0;
    for (const DeadLetter& dead_letter : report->dead_letters) byte_count += dead_letter.size;
    baseline.dead_letter_bytes = std::max(baseline.dead_letter_bytes, byte_count);
    baseline.dead_letter_file_count =
        std::max(baseline.dead_letter_file_count, std::ssize(report->dead_letters));
  }
  for (const CallCatalog::Call& call : catalog.calls()) {
    const ObservedRequest& observed = call.observation;
    baseline.calls.push_back(
        {.route = redactor.GetExcerpt(call.route, Attempt::kMaxTextBytes),
         .kind = observed.attempt.kind,
         .method = observed.attempt.method,
         .dialect = observed.attempt.dialect,
         .group = call.group,
         .is_always_made = call.is_always_made,
         .is_optional = observed.is_optional,
         .is_patch_non_idempotent = observed.is_patch_non_idempotent,
         .is_streamed = observed.attempt.is_streamed,
         .effect = observed.attempt.effect,
         .payload_digest = ComputePayloadDigest(observed.fingerprint,
                                                catalog.routes().at(call.route).volatile_fields),
         .settles_messages =
             observed.attempt.kind == CallKind::kWrite && !observed.attempt.messages.empty()});
  }
  AssignCallNames(baseline.calls);
  return baseline;
}

}  // namespace retrial
