# Sample runs and the base fixture, which tests/e2e/reports also uses.
add_library(retrial_reports_test_support STATIC support/sample_run.cpp)
target_link_libraries(retrial_reports_test_support PUBLIC retrial_reports)
target_compile_options(retrial_reports_test_support PRIVATE -O0)

retrial_test(retrial_reports_test_support)
