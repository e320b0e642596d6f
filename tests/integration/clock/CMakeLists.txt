retrial_test(retrial_clock retrial_test_support)

# Test agents. Like real agents, they are not sanitised.
set(programs ${CMAKE_CURRENT_BINARY_DIR}/programs)
set(agents ${CMAKE_CURRENT_SOURCE_DIR}/agents)
target_compile_definitions(integration_clock_test PRIVATE CLOCK_TEST_PROGRAMS="${programs}")

file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(clock_probe ${probe_sources})
target_include_directories(clock_probe PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(clock_probe PRIVATE -O0)
target_link_libraries(clock_probe PRIVATE Threads::Threads rt)

add_executable(static_agent agents/static_agent.cpp)
target_link_options(static_agent PRIVATE -static)
add_library(user_preload MODULE agents/user_preload.cpp)

set_target_properties(clock_probe static_agent user_preload PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${programs} LIBRARY_OUTPUT_DIRECTORY ${programs})

function(compile_agent output source)
  add_custom_command(OUTPUT ${programs}/${output} DEPENDS ${agents}/${source}
    COMMAND ${ARGN} ${agents}/${source} VERBATIM)
  target_sources(clock_agents PRIVATE ${programs}/${output})
endfunction()

set(go ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache)
add_custom_target(clock_agents)
compile_agent(rust_agent retrying_agent.rs rustc --edition 2021 -o ${programs}/rust_agent)
compile_agent(RetryingAgent.class RetryingAgent.java javac -d ${programs})
compile_agent(go_agent single_request.go ${go} CGO_ENABLED=0 go build -o ${programs}/go_agent)
compile_agent(cgo_agent single_request.go ${go} CGO_ENABLED=1 go build -o ${programs}/cgo_agent)
add_dependencies(integration_clock_test clock_probe static_agent user_preload clock_agents)
