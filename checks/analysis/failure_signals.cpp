#include "checks/analysis/failure_signals.h"

#include <algorithm>

namespace retrial {

bool ExitedWithError(const TrialHistory& history) {
  const std::optional<RunEnded>& run = history.last_run();
  if (!run) return false;
  return run->exit_kind == ExitKind::kCrashed ||
         (run->exit_kind == ExitKind::kExited && run->status != 0);
}

std::span<const DeadLetter> GetNewDeadLetters(const TrialHistory& history) {
  const std::span<const DeadLetter> letters = history.dead_letters();
  int64_t byte_count = 0;
  for (const DeadLetter& letter : letters) byte_count += letter.size;
  const bool exceeds_baseline = std::ssize(letters) > history.baseline().dead_letter_file_count ||
                                byte_count > history.baseline().dead_letter_bytes;
  return exceeds_baseline ? letters : std::span<const DeadLetter>();
}

int64_t CountNewDeadLetteredMessages(const TrialHistory& history) {
  return std::max<int64_t>(
      0, history.messages().dead_lettered_count - history.baseline().dead_lettered_message_count);
}

bool HasAgentSignalledFailure(const TrialHistory& history) {
  return !history.alerts().empty() || !GetNewDeadLetters(history).empty() ||
         ExitedWithError(history);
}

}  // namespace retrial
