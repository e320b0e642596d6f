#pragma once

// A program that the tests run on the virtual clock. Its argument names the case to run.

#include <chrono>
#include <ctime>
#include <functional>
#include <map>
#include <string>

namespace probe {

using namespace std::chrono_literals;

/// By name. A case returns whether it observed the same behaviour as on the real clock.
using ProbeCases = std::map<std::string, std::function<bool()>>;

/// Each case waits for kWaitSeconds through one libc entry point.
ProbeCases GetWaitCases();
ProbeCases GetTimerCases();
/// Each case verifies that the wrappers preserve a libc behaviour.
ProbeCases GetLibcSemanticsCases();
/// Each case has work in progress that a false jump would make time out.
ProbeCases GetHazardCases();

constexpr int kWaitSeconds = 100;
constexpr int kWaitMilliseconds = kWaitSeconds * 1000;
constexpr timespec kWaitTimespec = {.tv_sec = kWaitSeconds};

inline timespec MakeWaitDeadline(clockid_t clock) {
  timespec absolute_time{};
  clock_gettime(clock, &absolute_time);
  absolute_time.tv_sec += kWaitSeconds;
  return absolute_time;
}

inline double Now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

/// Allows 20 ms of measurement error below `expected`, and 30 s of CPU starvation above it.
inline bool IsWithinTolerance(double seconds, double expected) {
  return seconds > expected - 0.02 && seconds < expected + 30;
}

}  // namespace probe
