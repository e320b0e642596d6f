#pragma once

#include <set>

#include "mock/replay/response_template.h"
#include "mock/store/fifo_cache.h"

namespace retrial::dialects {

/// Selects the recorded exchange for each request of one trial. A response that was recorded after
/// a write is selected only once the trial has made that write.
class RecordingSelector {
 public:
  RecordingSelector(const ApiDescriptionIndex& descriptions, bool is_bounded)
      : descriptions_(descriptions), read_cursors_(is_bounded) {}

  /// Returns nullopt if the request's route was not recorded.
  std::optional<ResponseTemplate> SelectTemplate(const Request& request, bool is_write,
                                                 bool commit);

 private:
  size_t SelectWriteExchange(const ApiDescriptionIndex::MatchCandidates& candidates, bool commit);
  size_t SelectReadExchange(const std::vector<size_t>& exchanges, const Request& request,
                            bool commit);
  std::optional<size_t> FindLastWriteBetween(size_t start_index, size_t end_index) const;

  const ApiDescriptionIndex& descriptions_;
  std::set<size_t> replayed_writes_;
  FifoCache<size_t> read_cursors_;  ///< The position of each repeated read among its exchanges.
};

/// The path, followed by any action that the body names.
std::string GetSubjectPath(const Request& request);

/// Whether a recorded request was a write that took effect.
bool IsRecordedWrite(const RecordedExchange& exchange);

}  // namespace retrial::dialects
