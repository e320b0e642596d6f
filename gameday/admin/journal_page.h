#pragma once

#include "base/files.h"

namespace retrial {

struct JournalPage {
  std::string lines;        ///< Complete lines, up to about 4 MiB. Empty if there is nothing new.
  std::string next_cursor;  ///< Remains valid across a rotation.
};

/// Reads the journal from `cursor`, which is the `next_cursor` of an earlier page. An empty
/// `cursor` starts at the oldest line that rotation has not removed.
JournalPage ReadJournalPage(const Path& output_directory, std::string_view cursor);

}  // namespace retrial
