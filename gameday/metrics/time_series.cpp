#include "gameday/metrics/time_series.h"

#include <algorithm>

namespace retrial {
namespace {

int64_t CountBuckets(Duration duration, Duration bucket_width) {
  return (duration + bucket_width - 1us) / bucket_width;
}

void AddToBucket(TimeSeries& series, Duration at, const TrafficCounts& counts) {
  if (at < series.start) return;
  const size_t index = (at - series.start) / series.bucket_width;
  if (index >= series.buckets.size()) series.buckets.resize(index + 1);
  series.buckets[index] += counts;
}

}  // namespace

TrafficCounts& TrafficCounts::operator+=(const TrafficCounts& other) {
  first_attempt_count += other.first_attempt_count;
  retry_count += other.retry_count;
  completed_count += other.completed_count;
  error_count += other.error_count;
  fault_count += other.fault_count;
  upstream_error_count += other.upstream_error_count;
  return *this;
}

void TimeSeries::AddWithDownsampling(Duration at, const TrafficCounts& counts) {
  while (at >= start + kMaxBucketCount * bucket_width) {
    std::vector<TrafficCounts> merged((buckets.size() + 1) / 2);
    for (size_t index = 0; index < buckets.size(); ++index) merged[index / 2] += buckets[index];
    buckets = std::move(merged);
    bucket_width *= 2;
  }
  AddToBucket(*this, at, counts);
}

void TimeSeries::AddWithEviction(Duration at, const TrafficCounts& counts) {
  if (at >= start + kMaxBucketCount * bucket_width) {
    const int64_t evicted_count = (at - start) / bucket_width - kMaxBucketCount * 3 / 4;
    buckets.erase(buckets.begin(), buckets.begin() + std::min(evicted_count, std::ssize(buckets)));
    start += evicted_count * bucket_width;
  }
  AddToBucket(*this, at, counts);
}

TrafficCounts TimeSeries::SumRange(Duration from, Duration to) const {
  const auto get_index = [&](Duration at) {
    return std::clamp<int64_t>(CountBuckets(at - start, bucket_width), 0, std::ssize(buckets));
  };
  TrafficCounts sum;
  const int64_t end = get_index(to);
  for (int64_t index = get_index(from); index < end; ++index) sum += buckets[index];
  return sum;
}

TimeSeries TimeSeries::Resample(Duration from, Duration to, Duration min_bucket_width,
                                int64_t max_bucket_count) const {
  TimeSeries resampled;
  resampled.bucket_width =
      bucket_width *
      CountBuckets(std::max({min_bucket_width, (to - from) / max_bucket_count, bucket_width}),
                   bucket_width);
  resampled.start = std::max(from, start) / bucket_width * bucket_width;
  for (Duration at = resampled.start; at + resampled.bucket_width <= to;
       at += resampled.bucket_width) {
    resampled.buckets.push_back(SumRange(at, at + resampled.bucket_width));
  }
  return resampled;
}

}  // namespace retrial
