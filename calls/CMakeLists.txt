retrial_library(calls retrial_journal Boost::url)
target_link_libraries(retrial_calls PRIVATE ZLIB::ZLIB PkgConfig::brotli PkgConfig::zstd)
