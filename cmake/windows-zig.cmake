# Builds for Windows on x86-64 with Zig's clang, from the Python package `ziglang`. On another
# system it cross-compiles, and runs the tests under Wine.
if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
endif()
set(CMAKE_C_COMPILER python-zig cc -target x86_64-windows-gnu)
set(CMAKE_CXX_COMPILER python-zig c++ -target x86_64-windows-gnu)
set(CMAKE_RC_COMPILER python-zig)  # CMake wants one, though there are no resources to compile.
set(CMAKE_CXX_CREATE_STATIC_LIBRARY
  "<CMAKE_COMMAND> -E rm -f <TARGET>" "python-zig ar qcs <TARGET> <OBJECTS>")
# Unasked, Zig writes debug information, and puts its sanitizer into unoptimised code.
set(CMAKE_CXX_FLAGS_INIT -fno-sanitize=undefined)
set(CMAKE_CXX_FLAGS_RELEASE_INIT -g0)
