# Finds the vendor's CMake package, for the card library and for the operator package.

find_package(ASC QUIET)
if(NOT ASC_FOUND)
  message(FATAL_ERROR "This build needs a CANN toolkit that has the CMake package ASC. "
    "Source its set_env.sh first.")
endif()
# The package hides these behind empty variables, which would leave the host code without -O.
unset(CMAKE_CXX_FLAGS_DEBUG)
unset(CMAKE_CXX_FLAGS_RELEASE)
