find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

axisfold_test(api_test
  SOURCES api/interface_test.cpp api/process_test.cpp
  LIBRARIES axisfold::axisfold OpenMP::OpenMP_CXX)
axisfold_test(plan_test SOURCES plan/plan_test.cpp LIBRARIES axisfold_engine)
axisfold_test(cpu_test
  SOURCES cpu/affine_test.cpp cpu/layouts_test.cpp cpu/numerics_test.cpp cpu/process_test.cpp
  LIBRARIES axisfold_engine)

# `cpu_test` runs on the best target. The others that this CPU has follow.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT AXISFOLD_OMIT_TARGETS)
  foreach(target avx2 ssse3)
    add_test(NAME cpu_test_${target} COMMAND cpu_test)
    set_tests_properties(cpu_test_${target} PROPERTIES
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
