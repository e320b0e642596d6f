#include "reports/evidence/publish.h"

#include "base/atomic_files.h"
#include "journal/codec.h"
#include "reports/assets.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/provenance.h"
#include "reports/formats/json_report.h"
#include "reports/formats/junit.h"
#include "reports/formats/markdown.h"
#include "reports/html/pages.h"
#include "reports/rules_version.h"

namespace retrial {

std::map<std::string, std::string> RenderReports(const Report& report,
                                                 const Checksums& journal_checksums) {
  return {{kJsonFile, RenderJsonReport(report)},
          {kJunitFile, RenderJunitReport(report)},
          {kMarkdownFile, RenderMarkdownReport(report)},
          {kHtmlFile, RenderHtmlReport(report, ComputeJournalsDigest(journal_checksums))}};
}

void PublishReports(const Path& output_directory, Report report) {
  if (report.context.provenance.empty()) {
    report.context.provenance = {CollectProvenance(report.record, GetInheritedEnvironment())};
  }
  report.context.renderer = RETRIAL_VERSION;
  report.context.rules_version = kRulesVersion;
  report.context.source_digest = GetSourceDigest();
  if (report.controls.empty()) report.controls = GetReportAsset(kControlsFile);
  report.lost_segment_count = ListJournalSegments(output_directory).lost_count;
  const std::string record_json = ToJson(report.record) + "\n";
  // Serializing escapes invalid UTF-8, and `verify` renders from the serialized record.
  report.record = FromJson<AuditRecord>(record_json);

  Checksums checksums;
  for (const Path& path : ListTrialFiles(output_directory)) {
    const auto digest = ComputeFileSha256(path);
    if (!digest) ThrowErrno("reading " + path.string());
    checksums[path.lexically_relative(output_directory)] = *digest;
  }
  std::map<std::string, std::string> files = RenderReports(report, checksums);
  files[GetAuditRecordPath(output_directory).filename()] = record_json;
  files[kPolicyFile] = SerializePolicy(report.policy);
  files[kControlsFile] = report.controls;
  files[kContextFile] = ToJson(report.context) + "\n";
  files.merge(report.attachments);
  WriteEvidence(output_directory, files, std::move(checksums));
}

void WriteEvidence(const Path& output_directory, const std::map<std::string, std::string>& files,
                   Checksums checksums) {
  for (const auto& [name, content] : files) checksums[name] = ComputeSha256(content);
  const std::string checksums_text = FormatChecksums(checksums);
  // SHA256SUMS is first, so that the next run recognises the rest if this one is killed.
  std::vector<std::pair<Path, std::string_view>> writes = {
      {output_directory / kChecksumsFile, checksums_text}};
  for (const auto& [name, content] : files) writes.emplace_back(output_directory / name, content);
  WriteFilesAtomically(writes);
}

}  // namespace retrial
