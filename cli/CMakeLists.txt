file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(retrial ${sources})
target_link_libraries(retrial PRIVATE
  retrial_runner retrial_reports retrial_gameday CLI11::CLI11 spdlog::spdlog)
if(NOT RETRIAL_SANITIZE)  # The sanitizers have their own allocator.
  target_link_libraries(retrial PRIVATE PkgConfig::jemalloc)
endif()
target_compile_definitions(retrial PRIVATE RETRIAL_VERSION="${PROJECT_VERSION}")
# Argument parsing runs once, and at -O2 it compiles more slowly than any other directory.
target_compile_options(retrial PRIVATE $<$<CONFIG:Release>:-O1>)

retrial_embed(retrial GetDemoAgentFiles ../examples/careless_agent.py ../examples/careful_agent.py)
