#pragma once

#include "journal/events.h"
#include "scenarios/scenario.h"

namespace retrial {

/// The inputs of one trial or control run.
struct TrialSpec {
  Trial trial;
  Scenario scenario;
  /// How far the agent's clock is ahead of real time at the start. The real clock ignores it.
  Duration initial_clock_offset{};
  /// Each copy of the agent is a separate client with its own state directory.
  bool is_fleet = false;
};

}  // namespace retrial
