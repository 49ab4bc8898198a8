find_package(Eigen3 REQUIRED NO_MODULE)
find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(axisfold_test_system STATIC system/$<IF:$<BOOL:${WIN32}>,win32,posix>.cpp)
axisfold_internal(axisfold_test_system)
target_include_directories(axisfold_test_system PRIVATE .)

axisfold_test(api_test
  SOURCES api/context_test.cpp api/groups_test.cpp api/interface_test.cpp api/plan_test.cpp
    api/quantiles_test.cpp api/windows_test.cpp
    api/everyday_test.cpp api/extents_test.cpp api/order_test.cpp api/pairs_test.cpp
    api/values_test.cpp api/advice_test.cpp api/stopping_test.cpp
  LIBRARIES axisfold::axisfold)
axisfold_test(containers_test SOURCES api/containers_test.cpp
  LIBRARIES axisfold::axisfold Eigen3::Eigen)
if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME mdspan_test
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/api/mdspan_test.sh ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(mdspan_test PROPERTIES LABELS install)
endif()
axisfold_test(cpu_test
  SOURCES cpu/affine_test.cpp cpu/layouts_test.cpp cpu/numerics_test.cpp
    cpu/schedule_test.cpp core/fuse_test.cpp
    cpu/quantiles_test.cpp cpu/windows_test.cpp
  LIBRARIES axisfold_engine axisfold_test_system)

if(WIN32)
  # A program's own `operator new` does not reach into a DLL, so this one holds the engine itself.
  axisfold_test(process_test SOURCES api/process_test.cpp
    LIBRARIES axisfold_engine axisfold_test_system OpenMP::OpenMP_CXX)
  axisfold_test(win32_test SOURCES core/win32_test.cpp LIBRARIES axisfold_system)
else()
  target_sources(api_test PRIVATE api/process_test.cpp)
  target_link_libraries(api_test PRIVATE axisfold_test_system OpenMP::OpenMP_CXX)
  target_sources(cpu_test PRIVATE core/proc_files_test.cpp)
endif()

axisfold_test(file_order_test SOURCES cpu/file_order_test.cpp
  LIBRARIES axisfold::axisfold axisfold_test_system)
set_tests_properties(file_order_test PROPERTIES LABELS large)

file(GLOB thread_sources ${axisfold_SOURCE_DIR}/src/cpu/threads/*.cpp)
axisfold_test(pool_test SOURCES cpu/pool_test.cpp ${thread_sources}
  LIBRARIES axisfold_system axisfold_test_system)

# `cpu_test` runs on the best target. Where there are several, each has a test of its own too.
list(LENGTH axisfold_targets target_count)
if(target_count GREATER 1)
  foreach(target IN LISTS axisfold_targets)
    add_test(NAME cpu_test_${target} COMMAND cpu_test)
    set_tests_properties(cpu_test_${target} PROPERTIES
      LABELS each_target
      ENVIRONMENT AXISFOLD_TARGET=${target}
      SKIP_REGULAR_EXPRESSION "but this CPU runs only")
  endforeach()
endif()

add_subdirectory(${axisfold_SOURCE_DIR}/examples/cpp examples/cpp)

if(AXISFOLD_C_LIBRARIES)
  add_subdirectory(ascend)
  add_subdirectory(blas)
  add_subdirectory(cann)
endif()
