# Sets `axisfold_targets` to the instruction sets that the kernels are built for, best first.

set(AXISFOLD_TARGETS "all" CACHE STRING
  "Instruction sets to build: all, best (the one that this CPU will use), or a list")
set(AXISFOLD_OMIT_TARGETS "" CACHE STRING "Instruction sets to leave out of those")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(known avx512 avx2 ssse3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(known neon)
else()
  message(FATAL_ERROR "axisfold runs on x86-64 and aarch64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
set(highway_name_of_avx512 HWY_AVX3)
set(highway_name_of_avx2 HWY_AVX2)
set(highway_name_of_ssse3 HWY_SSSE3)

if(AXISFOLD_TARGETS MATCHES "^(all|best)$")
  set(axisfold_targets ${known})
else()
  string(REPLACE "," ";" axisfold_targets "${AXISFOLD_TARGETS}")
endif()
string(REPLACE "," ";" omitted "${AXISFOLD_OMIT_TARGETS}")
list(REMOVE_ITEM axisfold_targets ${omitted} "")
foreach(target IN LISTS axisfold_targets)
  if(NOT target IN_LIST known)
    message(FATAL_ERROR "AXISFOLD_TARGETS has '${target}', but this processor has only: ${known}")
  endif()
endforeach()

if(AXISFOLD_TARGETS STREQUAL "best" AND NOT known STREQUAL "neon")
  # The CPU is asked again at every configuration, because a build folder may move to another machine.
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/cpu_probe.cpp CONTENT [[
    #include <cstdio>
    #include "@axisfold_SOURCE_DIR@/src/cpu/cpu_features.hpp"
    using namespace axisfold::cpu;
    int main() {
      std::printf("%s;%s;ssse3", runs_avx512() ? "avx512" : "", runs_avx2() ? "avx2" : "");
    }]])
  try_run(probe_status probe_compiles ${CMAKE_CURRENT_BINARY_DIR}/cpu_probe
    ${CMAKE_CURRENT_BINARY_DIR}/cpu_probe.cpp
    COMPILE_OUTPUT_VARIABLE probe_log RUN_OUTPUT_VARIABLE runs_here)
  if(NOT probe_compiles OR NOT probe_status EQUAL 0)
    message(FATAL_ERROR "Could not ask this CPU for its instruction sets:\n${probe_log}")
  endif()
  set(candidates ${axisfold_targets})
  set(axisfold_targets)
  foreach(target IN LISTS candidates)
    if(target IN_LIST runs_here AND NOT axisfold_targets)
      set(axisfold_targets ${target})
    endif()
  endforeach()
endif()

if(NOT axisfold_targets)
  message(FATAL_ERROR "AXISFOLD_TARGETS and AXISFOLD_OMIT_TARGETS leave no instruction set")
endif()
message(STATUS "axisfold's instruction sets: ${axisfold_targets}")
