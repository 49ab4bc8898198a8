find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  message(FATAL_ERROR "axisfold needs Google Highway 1.0.3 or later. Install it with:\n"
    "  sudo apt-get install libhwy-dev      (Debian, Ubuntu)\n"
    "  conda install -c conda-forge libhwy")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

# Each entry is our name for an instruction set, then Highway's.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets avx512:HWY_AVX3 avx2:HWY_AVX2 ssse3:HWY_SSSE3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets neon:)
else()
  message(FATAL_ERROR "axisfold runs on x86-64 and aarch64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()

file(GLOB vector_sources CONFIGURE_DEPENDS ops/*.cpp simd/*.cpp)
set(AXISFOLD_OMIT_TARGETS "" CACHE STRING "Instruction sets to leave out, for a quicker build")
string(REPLACE "," ";" omitted "${AXISFOLD_OMIT_TARGETS}")
set(objects)
set(built)
foreach(entry IN LISTS instruction_sets)
  string(REGEX MATCH "^(.*):(.*)$" entry "${entry}")
  if(CMAKE_MATCH_1 IN_LIST omitted)
    continue()
  endif()
  list(APPEND built "AXISFOLD_HAS_${CMAKE_MATCH_1}")
  set(library axisfold_cpu_${CMAKE_MATCH_1})
  add_library(${library} OBJECT ${vector_sources})
  target_compile_definitions(${library} PRIVATE
    AXISFOLD_ISA=${CMAKE_MATCH_1} HWY_COMPILE_ONLY_STATIC)
  if(CMAKE_MATCH_2)
    target_compile_definitions(${library} PRIVATE HWY_BASELINE_TARGETS=${CMAKE_MATCH_2})
  else()
    # Operators keep vectors in structs, which SVE's sizeless types forbid.
    target_compile_definitions(${library} PRIVATE
      "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
    # Highway 1.0.3 marks its functions +crypto, and GCC then inlines none of them into an implicit
    # constructor unless the whole file agrees. No cryptographic instruction is used.
    target_compile_options(${library} PRIVATE -march=armv8-a+crypto)
  endif()
  axisfold_internal(${library})
  # Their time goes to the optimiser, and is better spread over the cores.
  set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
  # Traps are off while kernels run, so a division may leave a loop.
  target_compile_options(${library} PRIVATE -fno-trapping-math)
  target_link_libraries(${library} PRIVATE hwy::hwy)
  list(APPEND objects $<TARGET_OBJECTS:${library}>)
endforeach()

add_library(axisfold_cpu STATIC
  affine.cpp dispatch.cpp gather_stats.cpp process.cpp recent_layouts.cpp run.cpp scratch.cpp
  schedule/plan.cpp threads.cpp tile.cpp transfer.cpp ${objects})
set_source_files_properties(gather_stats.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
axisfold_internal(axisfold_cpu)
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_DEFINITIONS "${built}")
target_link_libraries(axisfold_cpu PUBLIC axisfold_core PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
