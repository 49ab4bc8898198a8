# The program behind `make estimate`. To time the card library's host code alone, it compiles that
# code in, with launches that do nothing.
add_executable(axisfold_estimate host_time.cpp kernel_time.cpp main.cpp
  ../current_device.cpp ../surroundings.cpp
  ${axisfold_SOURCE_DIR}/src/cann/aclnn/operators.cpp)
axisfold_internal(axisfold_estimate)
target_compile_definitions(axisfold_estimate PRIVATE AXISFOLD_CARD)
target_link_libraries(axisfold_estimate
  PRIVATE axisfold_cann_layer axisfold_ascend_model axisfold_cann)
