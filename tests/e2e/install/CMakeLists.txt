retrial_test(retrial_test_support)
add_dependencies(e2e_install_test generated_files)
target_compile_definitions(e2e_install_test PRIVATE
  RETRIAL_BUILD_DIR="${PROJECT_BINARY_DIR}" RETRIAL_STATIC=$<BOOL:${RETRIAL_STATIC}>)
