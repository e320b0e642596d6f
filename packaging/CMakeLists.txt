# The files that `cmake --install` and CPack install. The binary depends on none of the others.

include(GNUInstallDirs)

# install_command_output(FILE DESTINATION ARGUMENT...) installs the output of `retrial ARGUMENT...`.
add_custom_target(generated_files ALL)
function(install_command_output file destination)
  add_custom_command(OUTPUT ${file} DEPENDS retrial COMMAND retrial ${ARGN} > ${file} VERBATIM)
  target_sources(generated_files PRIVATE ${file})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file} DESTINATION ${destination})
endfunction()

install(TARGETS retrial)
install_command_output(retrial.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
install_command_output(retrial.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  completion bash)
install_command_output(_retrial ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions completion zsh)
install_command_output(retrial.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d
  completion fish)
install(DIRECTORY ../schemas DESTINATION ${CMAKE_INSTALL_DATADIR}/retrial)

# This runs on every build, because its inputs are whichever files the manual links to.
set(manual_directory ${CMAKE_CURRENT_BINARY_DIR}/manual)
add_custom_target(staged_manual
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIRECTORY=${PROJECT_SOURCE_DIR}
    -DOUTPUT_DIRECTORY=${manual_directory} -P ${CMAKE_CURRENT_SOURCE_DIR}/stage_manual.cmake
  COMMENT "Staging the manual" VERBATIM)
add_dependencies(generated_files staged_manual)
install(DIRECTORY ${manual_directory}/ DESTINATION ${CMAKE_INSTALL_DOCDIR} USE_SOURCE_PERMISSIONS)

# These libraries are linked statically, so their licences are distributed with the binary.
if(RETRIAL_STATIC)
  file(GLOB boost_packages RELATIVE /usr/share/doc /usr/share/doc/libboost1.*-dev)
  foreach(package ${boost_packages} libbrotli-dev libcli11-dev libfmt-dev libjemalloc-dev
          libpugixml-dev libre2-dev libseccomp-dev libspdlog-dev libssl-dev libyaml-cpp-dev
          libzstd-dev zlib1g-dev)
    install(FILES /usr/share/doc/${package}/copyright OPTIONAL
      DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package})
  endforeach()
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The Retrial project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fault-injection tests for an agent's retry layer")
set(CPACK_PACKAGE_DESCRIPTION
  "Runs a command against a mock of its APIs, injects faults, and evaluates its retries.")
set(CPACK_PACKAGE_FILE_NAME retrial-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "git, python3")
include(CPack)
