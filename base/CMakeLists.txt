retrial_library(base Boost::headers)
