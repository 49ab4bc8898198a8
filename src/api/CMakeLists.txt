add_library(axisfold_api OBJECT
  aligned.cpp all_or_none.cpp batch_norm.cpp complex.cpp encoding.cpp exact_integers.cpp extents.cpp
  gather_stats.cpp groups.cpp moments.cpp moments_format.cpp normalize.cpp order.cpp pairs.cpp
  plan.cpp reduce.cpp reductions.cpp request.cpp shorthand.cpp slabs.cpp standardize.cpp state.cpp
  threads.cpp values.cpp)
axisfold_scalar(axisfold_api)

# For the libraries and the Python module that carry the engine inside them.
add_library(axisfold_engine STATIC $<TARGET_OBJECTS:axisfold_api>)
target_link_libraries(axisfold_engine PUBLIC axisfold_cpu)

add_library(axisfold SHARED $<TARGET_OBJECTS:axisfold_api>)
add_library(axisfold::axisfold ALIAS axisfold)
target_link_libraries(axisfold PRIVATE axisfold_cpu)
target_compile_features(axisfold PUBLIC cxx_std_20)
target_include_directories(axisfold PUBLIC
  $<BUILD_INTERFACE:${axisfold_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
axisfold_exports(axisfold exports.map)
# C++ promises source compatibility only, so each minor version is another binary interface.
set_target_properties(axisfold PROPERTIES
  VERSION ${axisfold_VERSION}
  SOVERSION ${axisfold_VERSION_MAJOR}.${axisfold_VERSION_MINOR})
