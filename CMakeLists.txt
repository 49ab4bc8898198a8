cmake_minimum_required(VERSION 3.22)
project(axisfold VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Tensor reductions at the speed of memory, with the right answer")

option(AXISFOLD_C_LIBRARIES "Build libaxisfold_blas and libaxisfold_cann" ON)
option(AXISFOLD_PYTHON "Build the Python module (needs nanobind and NumPy)" OFF)
option(AXISFOLD_ASCEND_TOOLKIT
  "UNTESTED: build the Ascend C kernels with a CANN toolkit, in place of the C libraries" OFF)
option(AXISFOLD_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(AXISFOLD_BENCH "Build the benchmarks (needs Google Benchmark)" OFF)
option(AXISFOLD_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Internal.cmake)

add_subdirectory(src/core)
add_subdirectory(src/cpu)
add_subdirectory(src/api)
if(AXISFOLD_PYTHON)
  add_subdirectory(python)
endif()
if(AXISFOLD_BENCH)
  add_subdirectory(bench)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(AXISFOLD_ASCEND_TOOLKIT)
  set(AXISFOLD_C_LIBRARIES OFF) # Their aclnn symbols would collide with the toolkit's.
  add_subdirectory(src/ascend)
elseif(AXISFOLD_C_LIBRARIES)
  add_subdirectory(src/ascend)
  add_subdirectory(src/blas)
  add_subdirectory(src/cann)
endif()

if(AXISFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
