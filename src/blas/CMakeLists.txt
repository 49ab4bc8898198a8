# The engine is linked in, so that LD_PRELOAD needs this one file.
add_library(axisfold_blas SHARED nrm2.cpp)
add_library(axisfold::blas ALIAS axisfold_blas)
axisfold_internal(axisfold_blas)
target_compile_options(axisfold_blas PRIVATE -fno-math-errno)
target_link_libraries(axisfold_blas PRIVATE axisfold_engine)
axisfold_exports(axisfold_blas exports.map)
set_target_properties(axisfold_blas PROPERTIES
  EXPORT_NAME blas
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

install(TARGETS axisfold_blas EXPORT axisfold-targets)
