# The aclnn and aclblas layer, which libaxisfold_card shares. See surroundings.hpp.
add_library(axisfold_cann_layer STATIC
  aclnn/executor.cpp
  aclnn/request.cpp
  aclnn/rules.cpp
  blas.cpp
  call.cpp
  data_types.cpp
  failure.cpp
  handles.cpp
  kernels.cpp)
axisfold_internal(axisfold_cann_layer)
target_link_libraries(axisfold_cann_layer PUBLIC axisfold_ascend_host)
if(AXISFOLD_ASCEND_TOOLKIT)
  target_include_directories(axisfold_cann_layer SYSTEM PUBLIC $ENV{ASCEND_HOME_PATH}/include)
  return()
endif()
target_include_directories(axisfold_cann_layer PUBLIC ${axisfold_SOURCE_DIR}/include/axisfold/cann)

add_library(axisfold_cann SHARED
  aclblas.cpp
  aclnn/operators.cpp
  runtime/chip.cpp
  runtime/device.cpp
  runtime/engine.cpp
  runtime/executors.cpp
  runtime/memory.cpp
  runtime/numbers.cpp
  runtime/streams.cpp
  runtime/tensors.cpp)
add_library(axisfold::cann ALIAS axisfold_cann)
axisfold_internal(axisfold_cann)
target_link_libraries(axisfold_cann
  PRIVATE axisfold_cann_layer axisfold_ascend_model axisfold_engine)
axisfold_exports(axisfold_cann exports.map)
set_target_properties(axisfold_cann PROPERTIES
  EXPORT_NAME cann
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

# CANN programs name an operator's header both with and without its folder.
foreach(folder axisfold/cann axisfold/cann/aclnnop)
  target_include_directories(axisfold_cann PUBLIC
    $<BUILD_INTERFACE:${axisfold_SOURCE_DIR}/include/${folder}>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${folder}>)
endforeach()

install(TARGETS axisfold_cann EXPORT axisfold-targets)
install(DIRECTORY ${axisfold_SOURCE_DIR}/include/axisfold/cann
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/axisfold)
