include(${axisfold_SOURCE_DIR}/cmake/Highway.cmake)
include(${axisfold_SOURCE_DIR}/cmake/Targets.cmake)

file(GLOB vector_sources CONFIGURE_DEPENDS accumulators/*.cpp kernels/*.cpp simd/*.cpp */vector/*.cpp)
file(GLOB driver_sources CONFIGURE_DEPENDS extents/*.cpp groups/*.cpp order/*.cpp windows/*.cpp)
set(axisfold_targets ${axisfold_targets} PARENT_SCOPE)  # For the tests.
set(objects)
set(built)
foreach(target IN LISTS axisfold_targets)
  list(APPEND built "AXISFOLD_HAS_${target}")
  set(library axisfold_cpu_${target})
  add_library(${library} OBJECT ${vector_sources})
  target_compile_definitions(${library} PRIVATE
    AXISFOLD_ISA=${target} HWY_COMPILE_ONLY_STATIC)
  if(highway_name_of_${target})
    target_compile_definitions(${library} PRIVATE
      HWY_BASELINE_TARGETS=${highway_name_of_${target}})
  else()
    # Kernels keep vectors in structs, which SVE's sizeless types forbid.
    target_compile_definitions(${library} PRIVATE
      "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
    # Highway 1.0.3 marks its functions +crypto, and GCC then inlines none of them into an implicit
    # constructor unless the whole file agrees. No cryptographic instruction is used.
    if(NOT APPLE)
      target_compile_options(${library} PRIVATE -march=armv8-a+crypto)
    endif()
    # GCC 12 joins two comparisons of one 64-bit lane into a `ccmp`, whose true mask is then 1 and
    # not all ones, so argmin gave wrong indices. This flag stops that joining. GCC 14 is right.
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
      target_compile_options(${library} PRIVATE -fno-tree-ter)
    endif()
  endif()
  axisfold_internal(${library})
  # Most of their build time is the optimiser's, and separate files spread that over the cores.
  set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
  # Highway and the compiler's intrinsics take 2 seconds to read, for each file.
  target_precompile_headers(${library} PRIVATE simd/target.hpp)
  if(target STREQUAL "avx512" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC warns about its own AVX-512 intrinsics, and Highway's pragma against that is lost in a
    # precompiled header. The same code is checked for the other targets.
    target_compile_options(${library} PRIVATE -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # The loops are shaped and inlined by hand. These passes copy them, analyse their counters and
    # calls, or track variables that end in registers. That takes time and makes nothing faster.
    target_compile_options(${library} PRIVATE
      -fno-predictive-commoning -fno-split-loops -fno-split-paths -fno-tree-bit-ccp
      -fno-tree-partial-pre -fno-tree-vrp -fno-ipa-cp -fno-ipa-modref -fno-ipa-sra
      -fstack-reuse=none)
    if(target STREQUAL "ssse3")
      # These cost some loops a tenth of their speed, but few CPUs in use lack AVX2.
      target_compile_options(${library} PRIVATE -fno-thread-jumps -fno-tree-pta -fira-region=one)
    endif()
  endif()
  # Traps are off while kernels run, so a division may leave a loop.
  target_compile_options(${library} PRIVATE -fno-trapping-math)
  # A short loop that straddles one more cache line is slower: var of float32 rows by 14% on Zen 3.
  target_compile_options(${library} PRIVATE -falign-loops=64)
  target_link_libraries(${library} PRIVATE axisfold_highway)
  list(APPEND objects $<TARGET_OBJECTS:${library}>)
endforeach()

add_library(axisfold_cpu STATIC
  affine.cpp bit_range.cpp driver.cpp gather_stats.cpp kernel.cpp line_plan.cpp plan.cpp
  rescale.cpp states.cpp target.cpp
  schedule/describe.cpp schedule/rounds.cpp schedule/schedule.cpp
  threads/count.cpp threads/pool.cpp threads/threads.cpp
  walk/box_tile.cpp walk/boxes.cpp walk/layout.cpp walk/prefetch.cpp walk/scratch.cpp
  walk/transfer.cpp walk/walk.cpp
  ${driver_sources} ${objects})
axisfold_internal(axisfold_cpu)
set_source_files_properties(target.cpp PROPERTIES COMPILE_DEFINITIONS "${built}")
target_link_libraries(axisfold_cpu PUBLIC axisfold_core axisfold_system)
