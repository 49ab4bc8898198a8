find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

if(NOT SKBUILD)
  set(flavour NOSTRIP)  # For the profiler.
elseif(SKBUILD_SABI_COMPONENT)
  set(flavour STABLE_ABI)  # See wheel.py-api in pyproject.toml.
endif()
nanobind_add_module(_core NOMINSIZE FREE_THREADED ${flavour} NB_SUPPRESS_WARNINGS NB_DOMAIN axisfold
  native/arrays.cpp native/arrow_stream.cpp native/attempts.cpp native/call.cpp native/columns.cpp
  native/extents.cpp native/forks.cpp native/module.cpp native/order.cpp native/recent_plans.cpp
  native/release.cpp native/states.cpp native/table.cpp native/torch/batch_norm.cpp
  native/torch/kernels.cpp native/torch/library.cpp native/torch/tensors.cpp
  native/torch/threads.cpp)
axisfold_scalar(_core)
if(TARGET nanobind-static AND NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endif()
target_compile_definitions(_core PRIVATE AXISFOLD_VERSION="${axisfold_VERSION}")
target_link_libraries(_core PRIVATE axisfold_engine Python::NumPy)
axisfold_exports(_core native/exports.map)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION axisfold)
  get_target_property(highway_headers axisfold_highway INTERFACE_INCLUDE_DIRECTORIES)
  list(GET highway_headers 0 highway_headers)
  set(notices ${CMAKE_CURRENT_BINARY_DIR}/licenses)
  execute_process(COMMAND ${Python_EXECUTABLE} ${axisfold_SOURCE_DIR}/tools/collect_notices.py
    ${notices} ${highway_headers} ${CMAKE_CXX_COMPILER} COMMAND_ERROR_IS_FATAL ANY)
  install(DIRECTORY ${notices} DESTINATION ${SKBUILD_METADATA_DIR})
else()
  # Each build folder holds an importable package: its own module, beside links to the sources.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/axisfold)
  set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB links ${package}/*.py)  # Some may lead to files that are gone.
  file(REMOVE ${package}/__init__.py ${links})
  file(GLOB entries CONFIGURE_DEPENDS axisfold/*)
  foreach(entry IN LISTS entries)
    cmake_path(GET entry FILENAME name)
    if(NOT name STREQUAL "__pycache__")
      file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
    endif()
  endforeach()
endif()
