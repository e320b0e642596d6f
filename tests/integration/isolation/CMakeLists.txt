retrial_python_tests(python3)

add_executable(isolation_host host/main.cpp host/kernel_emulation.cpp
  ${PROJECT_SOURCE_DIR}/net/certificate_authority.cpp)
target_link_libraries(isolation_host PRIVATE retrial_isolation OpenSSL::SSL)
target_link_options(isolation_host PRIVATE LINKER:--wrap=syscall,--wrap=setxattr)

set(agents ${CMAKE_CURRENT_SOURCE_DIR}/agents)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/Fetch.class DEPENDS ${agents}/Fetch.java
  COMMAND javac -d ${PROJECT_BINARY_DIR} ${agents}/Fetch.java VERBATIM)
add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/fetch_go DEPENDS ${agents}/fetch.go
  COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache CGO_ENABLED=1
    go build -o ${PROJECT_BINARY_DIR}/fetch_go ${agents}/fetch.go VERBATIM)
add_custom_target(isolation_agents
  DEPENDS ${PROJECT_BINARY_DIR}/Fetch.class ${PROJECT_BINARY_DIR}/fetch_go)
add_dependencies(tests isolation_host isolation_agents retrial)
