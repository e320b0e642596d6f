#include "net/event_loop.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include "base/file_descriptor.h"

namespace retrial {
namespace {

TEST(EventLoop, RunsTimersInDeadlineOrder) {
  EventLoop loop;
  std::string order;
  bool is_done = false;
  const EventLoop::TimerId cancelled_timer = loop.ScheduleTimer(1ms, [&] { order += "x"; });
  loop.ScheduleTimer(1h, [&] { order += "y"; });
  loop.ScheduleTimer(2ms, [&] {
    order += "a";
    loop.ScheduleTimer(1ms, [&] {
      order += "b";
      is_done = true;
    });
  });
  loop.CancelTimer(cancelled_timer);
  loop.RunUntil(is_done);
  EXPECT_EQ(order, "ab");
}

TEST(EventLoop, FiresATimerWhenTheClockAdvances) {
  Duration offset{};
  EventLoop loop([&] { return offset; });
  bool has_fired = false;
  loop.ScheduleTimer(1h, [&] { has_fired = true; });
  EXPECT_FALSE(loop.Poll());
  offset += loop.GetTimeUntilNextTimer();
  EXPECT_TRUE(loop.Poll());
  EXPECT_TRUE(has_fired);
}

TEST(EventLoop, ReportsNoWorkWhenAWaitTimesOut) {
  EventLoop loop;
  loop.ScheduleTimer(1h, [] {});
  EXPECT_FALSE(loop.WaitAndPoll(1ms));
}

TEST(EventLoop, CallsAWatcherForAsLongAsItsDescriptorIsReadable) {
  const FileDescriptor semaphore(eventfd(2, EFD_SEMAPHORE));
  EventLoop loop;
  int call_count = 0;
  loop.WatchDescriptor(semaphore.get(), [&] {
    eventfd_t value = 0;
    call_count += eventfd_read(semaphore.get(), &value) == 0 ? 1 : 0;
  });
  while (loop.Poll()) continue;
  EXPECT_EQ(call_count, 2);
}

TEST(EventLoop, ReturnsFromPollWhileADescriptorStaysReadable) {
  const FileDescriptor readable(eventfd(1, 0));
  EventLoop loop;
  loop.WatchDescriptor(readable.get(), [] {});
  EXPECT_TRUE(loop.Poll());
}

}  // namespace
}  // namespace retrial
