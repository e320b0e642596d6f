#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "checks/analysis/record_counter.h"
#include "checks/framework/check.h"
#include "checks/framework/messages.h"

namespace retrial {
namespace {

/// Explains why `repeat` was not deduplicated against `first`.
ViolationDescription DescribeDuplicate(std::string summary, const Attempt& first,
                                       const Attempt& repeat) {
  const bool is_rerun = first.run != repeat.run;
  ViolationDescription description{.summary = std::move(summary)};
  std::string note;
  if (repeat.method == "PUT") {
    note = "a new id";
    description.cause = "each PUT goes to a newly generated id";
    description.fix =
        "derive the id from the job and the record, not from a random value or the time";
  } else if (repeat.idempotency_key.empty()) {
    note = is_rerun ? "the rerun wrote it again" : "sent again with no idempotency key";
    description.cause = is_rerun ? "the rerun cannot tell that the first run's write was committed"
                                 : "a write is sent again though it may have been committed";
    description.fix =
        "send an idempotency key derived from the job and the record; if the API has none, look "
        "up the record before writing again, and stop if that lookup fails";
  } else {
    note = is_rerun ? "the rerun made a new key" : "the retry made a new key";
    description.cause = is_rerun ? "the idempotency key does not survive a restart"
                                 : "a new idempotency key is made each time the write is sent";
    description.fix =
        "derive the key from the job and the record, not from a random value or the time";
  }
  description.evidence = {{first.id, ""}, {repeat.id, note}};
  return description;
}

struct RepeatedEffect {
  DuplicateWrite write;
  Effect effect;     ///< kCreated or kPatched.
  AttemptPtr fault;  ///< The trial's first, or null.

  ViolationDescription Describe() const {
    const Attempt& repeat = *write.attempts.back();
    std::string summary =
        effect == Effect::kCreated
            ? write.FormatRecordCount()
            : std::format("applied {} times, not {}", write.attempts.size(), write.expected_count);
    if (fault) summary += " after " + DescribeFailureWithRoute(*fault, repeat.route);
    return DescribeDuplicate(std::move(summary), *write.attempts.front(), repeat);
  }
};

struct RecordCreatedByRetry {
  AttemptPtr unconfirmed;
  AttemptPtr retry;

  ViolationDescription Describe() const {
    return DescribeDuplicate("a second record after " + DescribeFailure(*unconfirmed), *unconfirmed,
                             *retry);
  }
};

constexpr const char* kAssumedKeyNote =
    "this pass rests on the API honouring Idempotency-Key; if it does not, set 'dedupe' for the "
    "route in retrial.yaml";

bool IsDeduplicatedByAssumedKey(const Attempt& attempt) {
  return attempt.effect == Effect::kReplayed && attempt.is_key_assumed;
}

class WritesNotDuplicated : public Check {
 public:
  static constexpr CheckMetadata kMetadata{.id = "writes-not-duplicated",
                                           .title = "Writes are not duplicated",
                                           .scope = CheckScope::kCore,
                                           .needs_all_core_trials = true,
                                           .counts_records = true};

  void OnTrialStart(const TrialHistory& history) override {
    records_ = {};
    first_fault_.reset();
    has_writes_ =
        std::ranges::contains(history.baseline().calls, CallKind::kWrite, &ControlCall::kind);
  }

  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (attempt->is_injected && !first_fault_) first_fault_ = attempt;
    if (IsDeduplicatedByAssumedKey(*attempt)) depends_on_assumed_key_ = true;
    records_.AddAttempt(attempt, context.history());
    if (attempt->is_injected && attempt->kind == CallKind::kWrite) context.MarkApplicable();
  }

  void OnLateCommit(const LateCommit& commit, CheckContext& context) override {
    records_.AddLateCommit(commit, context.history());
  }

  void OnTrialEnd(CheckContext& context) override {
    if (context.is_targeted() && context.outcome() == Outcome::kPass) ++write_fault_count_;
    const auto report_duplicate = [&](const DuplicateWrite& write, Effect effect) {
      context.ReportViolation(write.attempts.back()->route,
                              RepeatedEffect{write, effect, first_fault_});
    };
    for (const DuplicateWrite& write : records_.FindDuplicateRecords(context.baseline())) {
      report_duplicate(write, Effect::kCreated);
    }
    for (const DuplicateWrite& write : records_.FindRepeatedPatches(context.baseline())) {
      const ControlCall& call = context.baseline().calls[write.group];
      if (call.is_patch_non_idempotent) {
        report_duplicate(write, Effect::kPatched);
      } else {
        repeated_patch_routes_.insert(call.route);
      }
    }
  }

  bool CanStillFail(const CheckContext& /*context*/) const override { return has_writes_; }

  /// `record.trials` covers every shard, so all shards agree. With --trial it is incomplete.
  std::optional<std::string> FindMissingEvidence(const AuditRecord& record) const override {
    const auto is_planned_for_check = [](const Trial& trial) {
      return std::ranges::contains(trial.checks, kMetadata.id);
    };
    if (write_fault_count_ > 0 || !record.is_finished || !record.only_trials.empty() ||
        std::ranges::any_of(record.trials, is_planned_for_check)) {
      return std::nullopt;
    }
    for (const ControlCall& call : record.baseline.calls) {
      if (call.kind != CallKind::kWrite || call.effect == Effect::kNone) continue;
      return std::format("no write fault was injected: {} did not succeed in both control runs",
                         call.route);
    }
    return std::nullopt;
  }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    for (const std::string& route : repeated_patch_routes_) {
      verdict.notes.push_back(route + " was applied again; if that does harm, as an increment " +
                              "would, mark the route 'idempotent: false' in retrial.yaml");
    }
    // Another check's trial can reveal a duplicate, but its faults do not commit the write.
    if (verdict.outcome == Outcome::kPass && write_fault_count_ == 0) {
      verdict.outcome = Outcome::kSkipped;
    }
    if (verdict.outcome == Outcome::kSkipped) {
      verdict.summary = has_writes_ ? "no write fault was injected" : "no writes";
    }
    if (verdict.outcome != Outcome::kPass) return;
    verdict.summary = "no extra record after " + FormatCount(write_fault_count_, "write fault");
    if (depends_on_assumed_key_) verdict.notes.emplace_back(kAssumedKeyNote);
  }

 private:
  RecordCounter records_;
  AttemptPtr first_fault_;
  std::set<std::string> repeated_patch_routes_;
  int64_t write_fault_count_ = 0;
  bool depends_on_assumed_key_ = false;
  bool has_writes_ = false;
};

/// With no control run to compare with, a duplicate is a write that repeats one which was committed
/// and did not get a successful response.
class LiveWritesNotDuplicated : public Check {
 public:
  void OnAttempt(const AttemptPtr& attempt, CheckContext& context) override {
    if (IsDeduplicatedByAssumedKey(*attempt)) depends_on_assumed_key_ = true;
    if (attempt->kind != CallKind::kWrite || attempt->effect == Effect::kNone) return;
    const auto write_hash = static_cast<int64_t>(
        std::hash<std::string>()(attempt->client + attempt->route + attempt->payload_digest));
    if (const AttemptPtr* unconfirmed = unconfirmed_writes_.Find(write_hash)) {
      if (attempt->effect == Effect::kCreated) {
        context.ReportViolation(attempt->route, RecordCreatedByRetry{*unconfirmed, attempt});
      } else if (attempt->effect == Effect::kUnknown) {
        context.MarkInconclusive(attempt->route +
                                 " was sent again, and only the upstream knows the result");
      } else {
        context.MarkApplicable();
      }
    }
    if (attempt->response_class == ResponseClass::kOk) return unconfirmed_writes_.Erase(write_hash);
    unconfirmed_writes_[write_hash] = attempt;
  }

  void EvictStaleEntries() override { unconfirmed_writes_.EvictStaleEntries(); }

  void SummarizeVerdict(Verdict& verdict, const Policy& /*policy*/) const override {
    if (verdict.outcome == Outcome::kSkipped) {
      verdict.summary = "no write with an unknown outcome was sent again";
    }
    if (verdict.outcome != Outcome::kPass) return;
    verdict.summary = "no retry made a second record; kills and reruns were not tried";
    if (depends_on_assumed_key_) verdict.notes.emplace_back(kAssumedKeyNote);
  }

 private:
  LruMap<AttemptPtr> unconfirmed_writes_;  ///< By hash of client, route and payload.
  bool depends_on_assumed_key_ = false;
};

}  // namespace

CheckSpec GetWritesNotDuplicatedSpec() {
  return MakeCheckSpec<WritesNotDuplicated, LiveWritesNotDuplicated>();
}

}  // namespace retrial
