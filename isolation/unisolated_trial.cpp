#include "isolation/unisolated_trial.h"

#include "isolation/network/endpoint.h"
#include "isolation/network/proxy_variables.h"

namespace retrial {

std::string UnisolatedTrial::OpenPorts(IsolationCallbacks callbacks) {
  FileDescriptor listener = OpenLoopbackPort(SOCK_STREAM);
  url_ = "http://" + GetLocalEndpoint(listener).ToString();
  callbacks.serve_listener(std::move(listener));
  return url_;
}

pid_t UnisolatedTrial::StartCommand(Command command) {
  command.working_directory = ResolvePath(command.working_directory);
  SetProxyVariables(command.environment, url_);
  trust_stores_.AddToEnvironment(command.environment);
  return SpawnAgent(command, [] {});
}

}  // namespace retrial
