# Tiling, programs and the back end: host code that needs no device.
add_library(axisfold_ascend_host STATIC
  tiling/gather_stats.cpp tiling/infer.cpp tiling/nrm2.cpp tiling/platform.cpp
  tiling/reductions.cpp tiling/tensor.cpp tiling/tiles.cpp
  host/backend.cpp host/gather_stats.cpp host/nrm2.cpp host/program.cpp host/program_cache.cpp
  host/recipe.cpp host/reductions.cpp host/staging.cpp)
axisfold_internal(axisfold_ascend_host)
target_link_libraries(axisfold_ascend_host PUBLIC axisfold_core)

if(AXISFOLD_ASCEND_TOOLKIT)
  return()
endif()

# The checking model, with every architecture's kernels compiled against it.
add_library(axisfold_ascend_model STATIC
  model/allocation.cpp model/buffer.cpp model/copies.cpp model/device.cpp model/expansions.cpp
  model/fibers.cpp model/integers.cpp model/lanes.cpp model/numbers.cpp model/pipes.cpp
  model/queues.cpp model/reductions.cpp model/scalar.cpp model/selection.cpp model/simt.cpp
  model/timeline.cpp model/vector.cpp
  kernels/arch20.cpp kernels/arch22.cpp kernels/arch35.cpp)
axisfold_internal(axisfold_ascend_model)
target_include_directories(axisfold_ascend_model PUBLIC model/include)
target_link_libraries(axisfold_ascend_model PUBLIC axisfold_ascend_host)
set_source_files_properties(kernels/arch20.cpp PROPERTIES COMPILE_DEFINITIONS __NPU_ARCH__=2002)
set_source_files_properties(kernels/arch22.cpp PROPERTIES COMPILE_DEFINITIONS __NPU_ARCH__=2201)
set_source_files_properties(kernels/arch35.cpp PROPERTIES COMPILE_DEFINITIONS __NPU_ARCH__=3510)
