#include <spdlog/spdlog.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/job_flags.h"
#include "recordings/api_description_index.h"
#include "recordings/har.h"
#include "runner/recording/recording_session.h"

namespace retrial {
namespace {

struct RecordFlags {
  JobFlags job;
  std::string output_file{kDefaultRecordingFile};
  std::string upstream;
};

/// Called before the job starts, because a real run may not be repeatable.
void ValidateOutputFile(const Path& file) {
  if (std::filesystem::exists(std::filesystem::symlink_status(file))) {
    throw ConfigError({.file = file}, "this file already exists",
                      "rename it, or pass another path with --out");
  }
  const Path directory = std::filesystem::absolute(file).parent_path();
  if (!file.has_filename() || !std::filesystem::is_directory(directory) ||
      access(directory.c_str(), W_OK) != 0) {
    throw ConfigError({.file = file}, "this file cannot be written",
                      "pass --out a file in a writable directory");
  }
}

std::string_view DescribeEmptyRecording(const JobRecording& recording) {
  if (!recording.exchanges.empty())
    return "every call failed, so there is no successful response to replay";
  if (recording.omitted_exchange_count > 0)
    return "the mock needs no recording of the calls that the job made";
  return "no call came through the proxy\n  hint: for a client that ignores HTTPS_PROXY, or an API "
         "on localhost, add --upstream URL --env NAME={url}";
}

int RunRecordCommand(const RecordFlags& flags) {
  const Job job = flags.job.BuildJob();
  ValidateOutputFile(flags.output_file);
  if (job.service) spdlog::info("retrial: trigger the service, then press Ctrl-C");
  const JobRecording recording =
      RecordJob(job, flags.upstream.empty() ? std::nullopt
                                            : std::optional(ParseUpstreamAddress(flags.upstream)));

  if (std::ranges::none_of(recording.exchanges, IsReplayableStatus, &RecordedExchange::status)) {
    spdlog::error("retrial: nothing was saved: {}", DescribeEmptyRecording(recording));
    return kExitInconclusive;
  }
  WriteFile(flags.output_file, SerializeHar(recording.exchanges, RETRIAL_VERSION));
  spdlog::info(
      "retrial: saved {} in {}, with secrets masked; other data is unchanged, so review the file "
      "before you share it",
      FormatCount(recording.exchanges.size(), "exchange"), flags.output_file);
  if (flags.output_file != kDefaultRecordingFile) {
    spdlog::info("  to replay it, audit with --har {}", flags.output_file);
  }
  if (recording.exit_status == 0 || job.service) return 0;
  spdlog::warn("retrial: the job ended with status {}, so calls may be missing",
               recording.exit_status);
  return kExitInconclusive;
}

}  // namespace

Subcommand AddRecordCommand(CLI::App& app, const Argv& agent_command) {
  const auto flags = std::make_shared<RecordFlags>();
  CLI::App* parser = app.add_subcommand(
      "record", "Run a command once against the real services, and record the responses");
  parser->footer(
      "The run is real: it is not isolated, it uses your credentials, and its writes take effect.\n"
      "Exit status: 0, or 3 if the job failed or nothing was saved.\n"
      "Example: retrial record -- python3 agent.py");
  parser->add_option("--out", flags->output_file, "The HAR file to write (retrial.har)")
      ->type_name("FILE");
  parser->add_option("--upstream", flags->upstream, "The real API to which {url} is forwarded")
      ->type_name("URL");
  flags->job.AddJobOptions(*parser, agent_command);
  return {parser, [flags] { return RunRecordCommand(*flags); }};
}

}  // namespace retrial
