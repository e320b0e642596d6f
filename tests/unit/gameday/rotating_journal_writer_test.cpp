#include "gameday/sinks/rotating_journal_writer.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <map>

namespace retrial {
namespace {

class RotatingJournalWriterTest : public testing::Test {
 protected:
  static constexpr int64_t kMaxJournalBytes = 64 << 10;

  RotatingJournalWriterTest() { journal.Write(TrialStarted{.format = kFormatVersion}); }

  void WriteAttempts(int count) {
    while (count-- > 0) journal.Write(Attempt{.id = ++last_attempt_id});
  }

  static std::vector<Event> ReadEvents(const Path& path) {
    std::vector<Event> events;
    ReadJournal(path, [&](const Event& event) { events.push_back(event); });
    return events;
  }

  TemporaryDirectory directory;
  const Path current_path = directory.path() / "journal.jsonl";
  Duration clock_offset{};
  EventLoop loop{[this] { return clock_offset; }};
  std::vector<std::string> errors;
  RotatingJournalWriter journal{loop, directory.path(), kMaxJournalBytes,
                                [this](std::string_view error) { errors.emplace_back(error); }};
  AttemptId last_attempt_id = 0;
};

TEST_F(RotatingJournalWriterTest, FlushesWithin100Milliseconds) {
  WriteAttempts(1);
  clock_offset += 100ms;
  loop.Poll();
  EXPECT_EQ(ReadEvents(current_path).size(), 2U);
}

TEST_F(RotatingJournalWriterTest, KeepsNewestEventsUnderMaxBytes) {
  WriteAttempts(5000);
  journal.Flush();
  std::map<Path, uintmax_t> files;  // journal.jsonl sorts last.
  for (const auto& entry : std::filesystem::directory_iterator(directory.path())) {
    files[entry.path()] = entry.file_size();
  }
  uintmax_t total_bytes = 0;
  std::vector<AttemptId> ids;
  for (const auto& [path, size] : files) {
    total_bytes += size;
    const std::vector<Event> events = ReadEvents(path);
    ASSERT_TRUE(std::holds_alternative<TrialStarted>(events.at(0)));
    for (size_t index = 1; index < events.size(); ++index)
      ids.push_back(std::get<Attempt>(events[index]).id);
  }
  EXPECT_THAT(total_bytes,
              testing::AllOf(testing::Le(kMaxJournalBytes), testing::Ge(kMaxJournalBytes / 2)));
  EXPECT_FALSE(files.contains(GetRotatedJournalPath(directory.path(), 1)));
  EXPECT_EQ(ids.back(), last_attempt_id);
  EXPECT_EQ(ids.front(), last_attempt_id - std::ssize(ids) + 1);
  EXPECT_EQ(journal.lost_event_count(), 0);
}

TEST_F(RotatingJournalWriterTest, ReportsWriteErrorOnceAndRecordsGap) {
  journal.Flush();
  signal(SIGXFSZ, SIG_IGN);
  rlimit original_limit{};
  getrlimit(RLIMIT_FSIZE, &original_limit);
  const rlimit small_limit{std::filesystem::file_size(current_path) + 20, original_limit.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small_limit);
  for (int batch = 0; batch < 3; ++batch) {
    WriteAttempts(2);
    journal.Flush();
  }
  setrlimit(RLIMIT_FSIZE, &original_limit);
  EXPECT_THAT(errors,
              testing::ElementsAre("cannot write " + current_path.string() + ": File too large"));
  EXPECT_EQ(journal.lost_event_count(), 6);

  WriteAttempts(1);
  journal.Flush();
  EXPECT_EQ(journal.write_error(), std::nullopt);
  const std::vector<Event> events = ReadEvents(current_path);
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(std::get<TimelineEvent>(events[1]).text, "6 events could not be written");
  EXPECT_EQ(std::get<Attempt>(events[2]).id, 7);
}

}  // namespace
}  // namespace retrial
