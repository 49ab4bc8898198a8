# Defines `axisfold_highway`. The kernels need only Highway's headers, so all of it that they use
# is compiled into them, and nothing that is built here loads a Highway library.

add_library(axisfold_highway INTERFACE)
find_package(hwy 1.0.3 CONFIG QUIET)
if(hwy_FOUND)
  get_target_property(highway_headers hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)
  message(STATUS "axisfold uses the installed Highway ${hwy_VERSION}")
else()
  # With no network, point FETCHCONTENT_SOURCE_DIR_HIGHWAY at a copy of Highway's sources.
  include(FetchContent)
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  message(STATUS "No Highway 1.0.3 or later is installed, so axisfold fetches its headers")
  FetchContent_Declare(highway
    URL https://github.com/google/highway/archive/refs/tags/1.4.0.tar.gz
    URL_HASH SHA256=e72241ac9524bb653ae52ced768b508045d4438726a303f10181a38f764a453c
    SOURCE_SUBDIR hwy)  # That folder has no CMakeLists.txt, so none of Highway's targets is added.
  FetchContent_MakeAvailable(highway)
  set(highway_headers ${highway_SOURCE_DIR})
endif()
target_include_directories(axisfold_highway SYSTEM INTERFACE ${highway_headers})
# Its assertions would call into the library.
target_compile_definitions(axisfold_highway INTERFACE HWY_IS_DEBUG_BUILD=0)
