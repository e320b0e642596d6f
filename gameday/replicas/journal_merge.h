#pragma once

#include "base/files.h"
#include "journal/events.h"

namespace retrial {

struct ReplicaJournal {
  std::string replica;
  Path directory;
};

/// Merges `journals` by time into `sink`, in constant memory, as if one injector had served all the
/// traffic: times share one origin, ids are unique, and each phase starts once.
void MergeJournals(const std::vector<ReplicaJournal>& journals, const EventSink& sink);

}  // namespace retrial
