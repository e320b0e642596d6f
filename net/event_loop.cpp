#include "net/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>
#include <map>
#include <optional>

#include "net/awaitable.h"

namespace retrial {

class EventLoop::State {
 public:
  struct DescriptorWatch {
    ~DescriptorWatch() { descriptor.release(); }

    void WaitUntilReadable() {
      descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                            [this](boost::system::error_code error) {
                              if (error) return;
                              callback();
                              WaitUntilReadable();
                            });
    }

    asio::posix::stream_descriptor descriptor;
    std::function<void()> callback;
  };

  explicit State(std::function<Duration()> get_offset) : get_clock_offset(std::move(get_offset)) {}

  Duration Now() const { return GetMonotonicTime() - epoch + get_clock_offset(); }

  Duration GetTimeUntilNextTimer() const {
    if (timers.empty()) return 24h;
    return std::max(Duration(), timers.begin()->first.deadline - Now());
  }

  /// Rearming costs a system call, so a wake-up timer that expires earlier is left unchanged.
  void ScheduleWakeUp(Duration delay) {
    constexpr Duration kSlack = 5us;
    const Duration deadline = GetMonotonicTime() + delay;
    if (wake_up_deadline_ && *wake_up_deadline_ <= deadline + kSlack) return;
    wake_up_deadline_ = deadline;
    wake_up_timer_.expires_at(std::chrono::steady_clock::time_point(deadline));
    wake_up_timer_.async_wait([this](boost::system::error_code error) {
      ++wake_up_count;
      if (error) return;
      wake_up_deadline_.reset();
      FireDueTimers();
      if (!timers.empty()) ScheduleWakeUp(GetTimeUntilNextTimer());
    });
  }

  void FireDueTimers() {
    const Duration now = Now();
    while (!timers.empty() && timers.begin()->first.deadline <= now) {
      ++fired_timer_count;
      timers.extract(timers.begin()).mapped()();
    }
  }

  /// Returns whether anything but the wake-up timer's own handler ran.
  bool RunReadyHandlers(bool blocks) {
    // `io_context::poll` does not return while requests keep arriving.
    constexpr uint64_t kMaxHandlerCount = 512;
    wake_up_count = fired_timer_count = 0;
    uint64_t handler_count = blocks ? context.run_one() : 0;
    FireDueTimers();
    while (handler_count < kMaxHandlerCount && context.poll_one() > 0) ++handler_count;
    return handler_count + fired_timer_count > wake_up_count;
  }

  std::function<Duration()> get_clock_offset;
  Duration epoch = GetMonotonicTime();
  std::map<TimerId, std::function<void()>> timers;
  uint64_t timer_sequence = 0;
  uint64_t wake_up_count = 0;
  uint64_t fired_timer_count = 0;

  /// The scheduler keeps its lock, which the resolver's thread needs.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  std::list<DescriptorWatch> watches;

 private:
  asio::executor_work_guard<Executor> work_guard_{context.get_executor()};
  asio::steady_timer wake_up_timer_{context};
  std::optional<Duration> wake_up_deadline_;
};

EventLoop::EventLoop(std::function<Duration()> get_clock_offset)
    : state_(std::make_unique<State>(std::move(get_clock_offset))) {}
EventLoop::~EventLoop() = default;

asio::io_context& EventLoop::GetIoContext() { return state_->context; }

Duration EventLoop::Now() const { return state_->Now(); }
WallTime EventLoop::WallNow() const { return GetWallTime() + state_->get_clock_offset(); }
void EventLoop::ResetEpoch() { state_->epoch += Now(); }

EventLoop::TimerId EventLoop::ScheduleTimer(Duration delay, std::function<void()> callback) {
  const TimerId timer{Now() + delay, ++state_->timer_sequence};
  state_->timers.emplace(timer, std::move(callback));
  state_->ScheduleWakeUp(delay);
  return timer;
}

void EventLoop::CancelTimer(const TimerId& timer) { state_->timers.erase(timer); }

Duration EventLoop::GetTimeUntilNextTimer() const { return state_->GetTimeUntilNextTimer(); }

void EventLoop::WatchDescriptor(int descriptor, std::function<void()> callback) {
  state_->watches
      .emplace_back(asio::posix::stream_descriptor(state_->context, descriptor),
                    std::move(callback))
      .WaitUntilReadable();
}

bool EventLoop::Poll() { return state_->RunReadyHandlers(/*blocks=*/false); }

bool EventLoop::WaitAndPoll(Duration timeout) {
  const Duration delay = std::min(timeout, GetTimeUntilNextTimer());
  if (delay <= 0s) return Poll();
  state_->ScheduleWakeUp(delay);
  return state_->RunReadyHandlers(/*blocks=*/true);
}

void EventLoop::RunUntil(const bool& is_done) {
  state_->ScheduleWakeUp(GetTimeUntilNextTimer());
  while (!is_done) state_->context.run_one();
}

}  // namespace retrial
