# Settings for every target that is built from this tree. None of them reaches a consumer.
function(axisfold_internal target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE
    ${axisfold_SOURCE_DIR}/include ${axisfold_SOURCE_DIR}/src)
  # Error-free transformations rely on every operation rounding exactly as written.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-fast-math -Wall -Wextra
    $<$<BOOL:${AXISFOLD_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC bug 105651: a false warning for "text" + std::string.
    target_compile_options(${target} PRIVATE -Wno-restrict)
  endif()
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  # A target compiles as one file. Most of a small file's time goes to its headers, and a small
  # call's to functions that only then are inlined.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  endif()
endfunction()

# Code that runs once a call, in loops over a few axes. Vectorising those only adds set-up.
function(axisfold_scalar target)
  axisfold_internal(${target})
  target_compile_options(${target} PRIVATE -fno-tree-vectorize)
  if(WIN32)
    # The public interface is such code. Those who call it need no `dllimport`.
    target_compile_definitions(${target} PRIVATE "AXISFOLD_API=__attribute__((dllexport))")
  endif()
endfunction()

# Exports only what `map` lists, and drops the code that nothing reaches. Only ELF linkers read
# such a map. Elsewhere, what is marked `AXISFOLD_API` is exported.
function(axisfold_exports target map)
  if(NOT APPLE AND NOT WIN32)
    cmake_path(ABSOLUTE_PATH map)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${map}" LINKER:--gc-sections)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
  endif()
endfunction()

# A GoogleTest program, registered with CTest as one test.
function(axisfold_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  axisfold_internal(${name})
  target_include_directories(${name} PRIVATE ${axisfold_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  # GoogleTest's macros take three times as long to compile with optimisation.
  target_compile_options(${name} PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
