#include "base/text.h"
#include "cli/commands.h"
#include "runner/trial/service_request.h"

namespace retrial {

/// Hidden from --help. A supervisor runs it inside a trial, as a service's HTTP probe or trigger.
Subcommand AddRequestCommand(CLI::App& app) {
  const auto request = std::make_shared<ServiceRequest>();
  const auto headers = std::make_shared<std::vector<std::string>>();
  CLI::App* parser = app.add_subcommand("request")->group("");
  parser->add_option("--method", request->method)->required();
  parser->add_option("--header", *headers)->allow_extra_args(false);
  parser->add_option("--body", request->body);
  parser->add_option("url", request->url)->required();
  return {parser, [request, headers] {
            for (const std::string& header : *headers) {
              const size_t colon = header.find(':');
              request->headers.emplace_back(header.substr(0, colon),
                                            Trim(header.substr(colon + 1)));
            }
            return SendServiceRequest(*request);
          }};
}

}  // namespace retrial
