# The operator package, as a project of its own for the vendor's CMake functions. build.sh runs it.
# UNTESTED: this follows the vendor's manual, and has never met a CANN toolkit.

cmake_minimum_required(VERSION 3.22)
project(axisfold_operators LANGUAGES C CXX)

# ReduceAll only on request: it would replace CANN's own, which takes its axes as a tensor.
set(AXISFOLD_OPS reduce_std_v2_update sync_batch_norm_gather_stats CACHE STRING
  "The operators to package")
set(ASCEND_COMPUTE_UNIT ascend910b CACHE STRING "The chips' families")
include(../find_toolkit.cmake)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(generated ${PROJECT_BINARY_DIR}/autogen)
file(MAKE_DIRECTORY ${generated})
npu_op_package(axisfold TYPE RUN CONFIG
  ENABLE_SOURCE_PACKAGE False ENABLE_BINARY_PACKAGE True INSTALL_PATH ${PROJECT_BINARY_DIR})

# The host side: each operator's definition, inference and tiling, over the project's own.
list(TRANSFORM AXISFOLD_OPS REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/op_host/\\1.cpp"
  OUTPUT_VARIABLE host)
file(GLOB shared ${root}/src/ascend/tiling/*.cpp ${root}/src/core/*.cpp)
list(APPEND host ${PROJECT_SOURCE_DIR}/op_host/contexts.cpp ${shared})
set(options -std=c++20 -I${root}/include -I${root}/src)
npu_op_code_gen(SRC ${host} PACKAGE axisfold OUT_DIR ${generated} COMPILE_OPTIONS ${options})

npu_op_library(cust_op_proto GRAPH ${host} ${generated}/op_proto.cc)
npu_op_library(cust_optiling TILING ${host})
set(libraries cust_op_proto cust_optiling)
foreach(library ${libraries})
  target_compile_features(${library} PRIVATE cxx_std_20)
  target_include_directories(${library} PRIVATE ${root}/include ${root}/src)
endforeach()
# CANN has no aclnnReduceAll, so the toolkit's generated one collides with nothing.
if(reduce_all IN_LIST AXISFOLD_OPS)
  npu_op_library(cust_opapi ACLNN ${generated}/aclnn_reduce_all.cpp)
  list(APPEND libraries cust_opapi)
endif()

# The kernels. The toolkit finds each by its operator's name.
npu_op_kernel_options(kernels ALL OPTIONS -I${root}/src)
npu_op_kernel_sources(kernels KERNEL_DIR ./)
npu_op_kernel_library(kernels SRC_BASE ${PROJECT_SOURCE_DIR}/op_kernel TILING_LIBRARY cust_optiling)

npu_op_package_add(axisfold LIBRARY ${libraries} kernels)
