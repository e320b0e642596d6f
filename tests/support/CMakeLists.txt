# For tests that run the retrial binary.
add_library(retrial_test_support STATIC run.cpp)
target_link_libraries(retrial_test_support PUBLIC retrial_base Boost::json GTest::gtest)
target_compile_options(retrial_test_support PRIVATE -O0)
target_compile_definitions(retrial_test_support PRIVATE
  RETRIAL_BINARY="${PROJECT_BINARY_DIR}/retrial" RETRIAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(retrial_test_support retrial)
