# UNTESTED: this follows the vendor's manual, and has never met a CANN toolkit.

set(AXISFOLD_ASCEND_SOC ascend910b CACHE STRING
  "The card's family: ascend310p, ascend910b, ascend910_93 or ascend950")
if(AXISFOLD_ASCEND_SOC STREQUAL ascend310p)
  set(arch arch20)
  set(CMAKE_ASC_ARCHITECTURES dav-2002)
elseif(AXISFOLD_ASCEND_SOC MATCHES "^ascend910(b|_93)$")
  set(arch arch22)
  set(CMAKE_ASC_ARCHITECTURES dav-2201)
elseif(AXISFOLD_ASCEND_SOC STREQUAL ascend950)
  set(arch arch35)
  set(CMAKE_ASC_ARCHITECTURES dav-3510)
else()
  message(FATAL_ERROR "AXISFOLD_ASCEND_SOC is ${AXISFOLD_ASCEND_SOC}, but must be "
    "ascend310p, ascend910b, ascend910_93 or ascend950")
endif()

include(../ascend/find_toolkit.cmake)
enable_language(ASC)
set(cann $ENV{ASCEND_HOME_PATH})

add_library(axisfold_ascend_kernels STATIC ../ascend/kernels/${arch}.cpp)
set_source_files_properties(../ascend/kernels/${arch}.cpp PROPERTIES LANGUAGE ASC)
target_include_directories(axisfold_ascend_kernels PUBLIC ${axisfold_SOURCE_DIR}/src)
set_target_properties(axisfold_ascend_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON)

target_sources(axisfold_card PRIVATE card.cpp)
target_compile_definitions(axisfold_card PRIVATE AXISFOLD_ARCH=${arch})
target_include_directories(axisfold_card SYSTEM
  PUBLIC ${cann}/include PRIVATE ${cann}/asc/include/utils ${cann}/pkg_inc)
target_link_directories(axisfold_card PUBLIC ${cann}/lib64)
target_link_libraries(axisfold_card
  PUBLIC ascendcl nnopbase PRIVATE axisfold_ascend_kernels tiling_api platform stdc++)
# The vendor's compiler adds the kernels' own runtime when it links.
set_target_properties(axisfold_card PROPERTIES LINKER_LANGUAGE ASC)
