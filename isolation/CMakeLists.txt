retrial_library(isolation retrial_journal OpenSSL::Crypto PkgConfig::seccomp Threads::Threads resolv)
