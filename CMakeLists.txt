cmake_minimum_required(VERSION 3.22)
project(axisfold VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Tensor reductions at the speed of memory, with the right answer")

string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux is_linux)
option(AXISFOLD_C_LIBRARIES "Build libaxisfold_blas and libaxisfold_cann (Linux only)" ${is_linux})
option(AXISFOLD_PYTHON "Build the Python module (needs nanobind and NumPy)" OFF)
option(AXISFOLD_ASCEND_TOOLKIT
  "UNTESTED: build the Ascend C kernels with a CANN toolkit, in place of the C libraries" OFF)
option(AXISFOLD_CARD_ON_MODEL "Build libaxisfold_card over the checking model" OFF)
option(AXISFOLD_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(AXISFOLD_BENCH "Build the benchmarks (needs Google Benchmark)" OFF)
option(AXISFOLD_WERROR "Treat compiler warnings as errors" OFF)
include(CMakeDependentOption)
cmake_dependent_option(AXISFOLD_ENGINE "With a CANN toolkit, also build the CPU engine (needs Highway)"
  OFF "AXISFOLD_ASCEND_TOOLKIT;NOT AXISFOLD_PYTHON;NOT AXISFOLD_TESTS;NOT AXISFOLD_BENCH" ON)

if(AXISFOLD_C_LIBRARIES AND NOT is_linux)
  message(FATAL_ERROR "AXISFOLD_C_LIBRARIES needs Linux, but this is ${CMAKE_SYSTEM_NAME}")
endif()
if(WIN32 AND NOT (MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  # MSVC lacks 128-bit integers and target attributes. GCC does not align AVX vectors on the stack.
  message(FATAL_ERROR "On Windows, axisfold needs Clang for MinGW, but the compiler is "
    "${CMAKE_CXX_COMPILER}. Run `pip install ziglang`, and configure with "
    "`-G Ninja --toolchain cmake/windows-zig.cmake`.")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(WIN32 AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)  # A program finds a DLL beside it.
endif()

include(GNUInstallDirs)
include(cmake/Internal.cmake)

add_subdirectory(src/core)
if(AXISFOLD_ENGINE)
  add_subdirectory(src/cpu)
  add_subdirectory(src/api)
endif()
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
  add_subdirectory(src/cann)
  add_subdirectory(src/card)
elseif(AXISFOLD_C_LIBRARIES)
  add_subdirectory(src/ascend)
  add_subdirectory(src/blas)
  add_subdirectory(src/cann)
  if(AXISFOLD_CARD_ON_MODEL OR AXISFOLD_TESTS)
    add_subdirectory(src/card)
  endif()
endif()

if(AXISFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
