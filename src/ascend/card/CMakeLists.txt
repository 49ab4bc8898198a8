# UNTESTED: this follows the vendor's manual, and has never met a CANN toolkit.

set(AXISFOLD_ASCEND_SOC ascend910b CACHE STRING "The card: ascend310p, ascend910b or ascend950")
if(AXISFOLD_ASCEND_SOC STREQUAL ascend310p)
  set(arch arch20)
  set(CMAKE_ASC_ARCHITECTURES dav-2002)
elseif(AXISFOLD_ASCEND_SOC STREQUAL ascend910b)
  set(arch arch22)
  set(CMAKE_ASC_ARCHITECTURES dav-2201)
elseif(AXISFOLD_ASCEND_SOC STREQUAL ascend950)
  set(arch arch35)
  set(CMAKE_ASC_ARCHITECTURES dav-3510)
else()
  message(FATAL_ERROR "AXISFOLD_ASCEND_SOC is ${AXISFOLD_ASCEND_SOC}, but must be "
    "ascend310p, ascend910b or ascend950")
endif()

find_package(ASC QUIET)
if(NOT ASC_FOUND)
  message(FATAL_ERROR "AXISFOLD_ASCEND_TOOLKIT needs a CANN toolkit that has the CMake package "
    "ASC. Source its set_env.sh first.")
endif()
enable_language(ASC)

add_library(axisfold_ascend_kernels STATIC ../kernels/${arch}.cpp)
set_source_files_properties(../kernels/${arch}.cpp PROPERTIES LANGUAGE ASC)
target_include_directories(axisfold_ascend_kernels PUBLIC ${axisfold_SOURCE_DIR}/src)

add_executable(axisfold_self_check card.cpp self_check.cpp)
axisfold_internal(axisfold_self_check)
target_compile_definitions(axisfold_self_check PRIVATE AXISFOLD_ARCH=${arch})
target_include_directories(axisfold_self_check PRIVATE $ENV{ASCEND_HOME_PATH}/include)
target_link_libraries(axisfold_self_check PRIVATE axisfold_ascend_host axisfold_ascend_kernels)
# The vendor's compiler adds its runtime when it links.
set_target_properties(axisfold_self_check PROPERTIES LINKER_LANGUAGE ASC)
