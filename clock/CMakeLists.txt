# The preload library runs inside the agent: always optimised, never sanitised, and with no C++
# runtime. Fortified headers would define functions that it wraps.
file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.cpp)
add_library(retrial_clock_preload MODULE ${preload_sources})
set_target_properties(retrial_clock_preload PROPERTIES
  OUTPUT_NAME retrial-clock CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(retrial_clock_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(retrial_clock_preload PRIVATE
  -O2 -U_FORTIFY_SOURCE -fno-exceptions -fno-rtti -fno-threadsafe-statics
  -fasynchronous-unwind-tables -fno-delete-null-pointer-checks -ftls-model=initial-exec)
target_link_options(retrial_clock_preload PRIVATE -nodefaultlibs LINKER:--as-needed,-z,defs,-z,now)
target_link_libraries(retrial_clock_preload PRIVATE c gcc ${CMAKE_DL_LIBS})

retrial_library(clock retrial_base EXCLUDE preload)
retrial_embed(retrial_clock GetClockLibraryFiles ${CMAKE_CURRENT_BINARY_DIR}/libretrial-clock.so)
add_dependencies(retrial_clock retrial_clock_preload)
