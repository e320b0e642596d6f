retrial_library(journal retrial_base Boost::json OpenSSL::Crypto PkgConfig::re2)
