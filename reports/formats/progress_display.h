#pragma once

#include "reports/formats/terminal_text.h"

namespace retrial {

/// Shows an audit's progress: one redrawn line if standard error is a terminal, and otherwise a log
/// line every 15 seconds.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ~ProgressDisplay() { Finish(); }

  /// `activity` is a phase such as `control runs`, or the name of the longest-running trial.
  void Update(size_t finished_count, size_t total_count, std::string_view activity);
  /// Clears the line. Call it before printing anything else.
  void Finish();

 private:
  TerminalInfo terminal_;
  Duration started_at_;
  Duration updated_at_;
  bool is_line_drawn_ = false;
};

}  // namespace retrial
