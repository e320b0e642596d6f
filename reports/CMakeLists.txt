retrial_library(reports retrial_checks pugixml::pugixml OpenSSL::Crypto spdlog::spdlog)
retrial_embed(retrial_reports GetReportAssets controls.yaml html/report.css)
target_compile_definitions(retrial_reports PRIVATE RETRIAL_VERSION="${PROJECT_VERSION}")

# GetSourceDigest() covers every directory that this library may include from.
get_target_property(source_patterns retrial_reports RETRIAL_ALLOWED_DIRECTORIES)
list(TRANSFORM source_patterns REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${source_patterns})
list(JOIN sources "," source_list)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
set(digest_script ${PROJECT_SOURCE_DIR}/cmake/source_digest.cmake)
set(digest_source ${CMAKE_CURRENT_BINARY_DIR}/source_digest.cpp)
add_custom_command(OUTPUT ${digest_source} DEPENDS ${sources} ${digest_script}
  COMMAND ${CMAKE_COMMAND} -DFILES=${source_list} -DOUTPUT=${digest_source} -P ${digest_script}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Computing the source digest" VERBATIM)
set_source_files_properties(${digest_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(retrial_reports PRIVATE ${digest_source})
