#include "isolation/network/proxy_variables.h"

#include "base/text.h"

namespace retrial {

void RemoveProxyVariables(Environment& environment) {
  std::erase_if(environment, [](const auto& variable) {
    return IsOneOf(ToLower(variable.first),
                   {"http_proxy", "https_proxy", "all_proxy", "ftp_proxy", "grpc_proxy", "no_proxy",
                    "npm_config_proxy", "npm_config_https_proxy"});
  });
}

void SetProxyVariables(Environment& environment, const std::string& url) {
  RemoveProxyVariables(environment);
  for (const char* name : {"http_proxy", "https_proxy"}) {
    environment[name] = environment[ToUpper(name)] = url;
  }
  environment["no_proxy"] = environment["NO_PROXY"] = "localhost,127.0.0.1,::1";
  environment["NODE_USE_ENV_PROXY"] = "1";
}

}  // namespace retrial
