#include "calls/request_rates.h"

#include <algorithm>
#include <utility>

namespace retrial {
namespace {

constexpr size_t kRateSlotCount = 1 << 13;
/// Processes that share a client name poll in bursts, so the mean has to span several bursts.
constexpr int kMaxIntervalSamples = 128;
constexpr Duration kRateEntryLifetime = 15min;

}  // namespace

RequestRates::Entry& RequestRates::GetSlot(uint64_t request_hash) {
  if (slots_.empty()) slots_.resize(kRateSlotCount);
  return slots_[request_hash % kRateSlotCount];
}

void RequestRates::RecordFirstAttempt(uint64_t request_hash, Duration arrived_at) {
  Entry& entry = GetSlot(request_hash);
  const Duration interval = std::max(arrived_at - entry.interval_start, 0us);
  if (entry.request_hash != request_hash) {
    // Requests that are sent once must not evict those that recur.
    if (entry.sample_count > 0 && interval < kRateEntryLifetime) return;
    entry = {.request_hash = request_hash};
  }
  if (!std::exchange(entry.follows_failure, false) && entry.has_succeeded) {
    entry.sample_count = std::min(entry.sample_count + 1, kMaxIntervalSamples);
    entry.mean_interval += (interval - entry.mean_interval) / entry.sample_count;
  }
  entry.interval_start = arrived_at;
}

void RequestRates::RecordSuccess(uint64_t request_hash) {
  Entry& entry = GetSlot(request_hash);
  if (entry.request_hash == request_hash) entry.has_succeeded = true;
}

bool RequestRates::ConsumeInterval(uint64_t request_hash, Duration arrived_at) {
  Entry& entry = GetSlot(request_hash);
  if (entry.request_hash != request_hash) return false;
  entry.follows_failure = true;
  // Half an interval of tolerance absorbs jitter. Whole intervals are charged, which caps the rate.
  if (entry.sample_count == 0 || arrived_at < entry.interval_start + entry.mean_interval / 2) {
    return false;
  }
  entry.interval_start = std::max(entry.interval_start + entry.mean_interval,
                                  arrived_at - entry.sample_count * entry.mean_interval);
  return true;
}

}  // namespace retrial
