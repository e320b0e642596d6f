retrial_library(runner retrial_injector retrial_clock retrial_isolation spdlog::spdlog)
retrial_embed(retrial_runner LiveRunFiles reach_proxy.cjs)
