# The operator package on the model, with stand-ins for the graph engine.
set(package ${axisfold_SOURCE_DIR}/src/ascend/package)
axisfold_test(ascend_package_test
  SOURCES package_test.cpp ${package}/op_host/contexts.cpp ${package}/op_host/reduce_all.cpp
          ${package}/op_host/reduce_std_v2_update.cpp
          ${package}/op_host/sync_batch_norm_gather_stats.cpp
  LIBRARIES ascend_test_support)
target_include_directories(ascend_package_test PRIVATE .)

foreach(arch 2002 2201 3510)
  add_library(ascend_package_${arch} OBJECT entries.cpp)
  axisfold_internal(ascend_package_${arch})
  target_compile_definitions(ascend_package_${arch} PRIVATE __NPU_ARCH__=${arch})
  target_compile_options(ascend_package_${arch} PRIVATE -O0)
  target_include_directories(ascend_package_${arch} PRIVATE ${axisfold_SOURCE_DIR}/tests)
  target_link_libraries(ascend_package_${arch} PRIVATE axisfold_ascend_model)
  target_link_libraries(ascend_package_test PRIVATE ascend_package_${arch})
endforeach()
