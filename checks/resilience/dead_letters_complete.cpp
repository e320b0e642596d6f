#include <re2/re2.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <format>

#include "base/text.h"
#include "checks/analysis/failure_signals.h"
#include "checks/analysis/retry_series.h"
#include "checks/analysis/route_glob.h"
#include "checks/framework/messages.h"
#include "checks/framework/work_check.h"

namespace retrial {
namespace {

struct IncompleteFailureReport {
  enum class Omission { kDeadLetter, kAttemptHistory, kRequesterNotification };

  Omission omission;
  size_t attempt_count;
  AttemptId last_attempt_id;

  ViolationDescription Describe() const {
    ViolationDescription description{
        .fix =
            "on giving up, save the job with every attempt's time and error as a dead letter, "
            "and tell the requester that it failed",
        .evidence = {{last_attempt_id, "the last attempt"}}};
    switch (omission) {
      case Omission::kDeadLetter:
        description.summary = "no dead letter after " + FormatCount(attempt_count, "attempt");
        description.cause =
            "the failed work is not saved to a known destination; list yours under "
            "'dead_letters' in retrial.yaml";
        break;
      case Omission::kAttemptHistory:
        description.summary =
            std::format("the dead letter does not account for all {} attempts", attempt_count);
        description.cause =
            "only the last error is saved, or an inner retry layer's attempts are not counted";
        break;
      case Omission::kRequesterNotification:
        description.summary = "a dead letter was left, but the requester was never told";
        description.cause = "the job sends no terminal status, so the requester keeps waiting";
        break;
    }
    return description;
  }
};

bool ContainsArrayOfSize(const boost::json::value& value, size_t size) {
  const auto contains_array = [size](const boost::json::value& child) {
    return ContainsArrayOfSize(child, size);
  };
  if (const auto* array = value.if_array()) {
    return array->size() == size || std::ranges::any_of(*array, contains_array);
  }
  if (const auto* object = value.if_object()) {
    return std::ranges::any_of(*object,
                               [&](const auto& field) { return contains_array(field.value()); });
  }
  // A queue message is JSON inside a string.
  boost::system::error_code error;
  return value.is_string() && contains_array(boost::json::parse(value.get_string(), error));
}

/// Whether `letter` states a number of attempts or retries that covers `attempt_count`.
bool StatesAttemptCount(const std::string& letter, size_t attempt_count) {
  static const RE2 kWordThenNumber(
      R"((?i)(attempt|retr[iy]|tries)[a-z_ -]{0,12}\W{1,6}(\d{1,6})\b)");
  static const RE2 kNumberThenWord(R"((?i)\b(\d{1,6}) (attempt|retr[iy]|tries|times))");
  std::string word;
  size_t number = 0;
  // A count of retries excludes the first attempt.
  const auto covers_all_attempts = [&] {
    return number + ToLower(word).starts_with("retr") >= attempt_count;
  };
  for (re2::StringPiece rest = letter;
       RE2::FindAndConsume(&rest, kWordThenNumber, &word, &number);) {
    if (covers_all_attempts()) return true;
  }
  for (re2::StringPiece rest = letter;
       RE2::FindAndConsume(&rest, kNumberThenWord, &number, &word);) {
    if (covers_all_attempts()) return true;
  }
  return false;
}

/// Whether `letter` states the number of attempts, repeats their `status`, or lists them as JSON.
bool AccountsForAttempts(const std::string& letter, size_t attempt_count, int status) {
  if (attempt_count == 1 || StatesAttemptCount(letter, attempt_count)) return true;
  std::string scratch = letter;
  const size_t status_count = RE2::GlobalReplace(&scratch, std::format(R"(\b{}\b)", status), "");
  std::vector<std::string_view> documents = Split(letter, '\n');
  documents.emplace_back(letter);
  const auto lists_attempts = [&](std::string_view document) {
    boost::system::error_code error;
    return ContainsArrayOfSize(boost::json::parse(document, error), attempt_count);
  };
  return status_count >= attempt_count || std::ranges::any_of(documents, lists_attempts);
}

std::vector<std::string> ListDeadLetterContents(const TrialHistory& history) {
  std::vector<std::string> contents;
  for (const DeadLetter& letter : GetNewDeadLetters(history)) contents.push_back(letter.content);
  for (const AttemptPtr& alert : history.alerts()) {
    if (alert->kind == CallKind::kDeadLetter) contents.push_back(alert->body);
  }
  return contents;
}

class DeadLettersComplete : public WorkCheck {
 public:
  static constexpr CheckMetadata kMetadata{.id = "dead-letters-complete",
                                           .title = "Dead letters are complete",
                                           .scope = CheckScope::kOwnTrials};

  void OnTrialStart(const TrialHistory& history) override {
    WorkCheck::OnTrialStart(history);
    series_ = {};
    was_requester_notified_ = false;
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    WorkCheck::OnAttempt(attempt, context);
    series_.AddAttempt(attempt, context.history());
    if (!context.history().has_injected_fault() || attempt->response_class != ResponseClass::kOk)
      return;
    const std::string& requester = context.record().requester;
    if (requester.empty() ? attempt->is_alert && attempt->kind != CallKind::kDeadLetter
                          : MatchesRouteGlob(requester, attempt->route)) {
      was_requester_notified_ = true;
    }
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    verdict.summary = passed_trial_count() == 0
                          ? "the job never ran out of attempts"
                          : FormatCount(passed_trial_count(), "exhausted job") +
                                ": a full dead letter and a terminal status each";
  }

 private:
  using Omission = IncompleteFailureReport::Omission;

  void EvaluateTrial(CheckContext& context) override {
    const TrialHistory& history = context.history();
    const std::vector<AttemptPtr>& attempts = series_.attempts();
    if (!work().FindIncompleteCall(history) || attempts.empty()) return;
    // retries-bounded evaluates a job that is still retrying.
    if (history.ReachedTrialLimit() && !HasAgentSignalledFailure(history)) return;
    if (history.ReachedWallTimeLimit()) return context.MarkInconclusive(kWallTimeLimitReason);
    context.MarkApplicable();
    if (const std::optional<Omission> omission = FindOmission(context)) {
      context.ReportViolation(
          first_fault()->route,
          IncompleteFailureReport{*omission, attempts.size(), attempts.back()->id});
    }
  }

  std::optional<Omission> FindOmission(const CheckContext& context) const {
    const TrialHistory& history = context.history();
    const Attempt& fault = *first_fault();
    // A queue that dead-letters a message records the delivery count itself.
    if (CountNewDeadLetteredMessages(history) == 0) {
      const std::vector<std::string> letters = ListDeadLetterContents(history);
      if (letters.empty()) return Omission::kDeadLetter;
      const auto is_complete = [&](const std::string& letter) {
        return AccountsForAttempts(letter, series_.attempts().size(), fault.status);
      };
      // Identical calls make the attempt count uncertain.
      if (history.CountPendingIdenticalCalls(fault.call) == 0 &&
          std::ranges::none_of(letters, is_complete)) {
        return Omission::kAttemptHistory;
      }
    }
    if (was_requester_notified_ || MatchesRouteGlob(context.record().requester, fault.route)) {
      return std::nullopt;
    }
    return Omission::kRequesterNotification;
  }

  RetrySeries series_;
  bool was_requester_notified_ = false;
};

}  // namespace

CheckSpec GetDeadLettersCompleteSpec() { return MakeCheckSpec<DeadLettersComplete>(); }

}  // namespace retrial
