# Cross-compiles for macOS on Arm with Zig's clang, from the Python package `ziglang`.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
# std::to_chars of a float came with 13.3.
set(CMAKE_C_COMPILER python-zig cc -target aarch64-macos.13.3)
set(CMAKE_CXX_COMPILER python-zig c++ -target aarch64-macos.13.3)
foreach(tool ar ranlib)
  string(TOUPPER ${tool} name)
  find_program(CMAKE_${name} llvm-${tool}-19 REQUIRED)
endforeach()
find_program(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 REQUIRED)
# Zig's linker takes no response file and makes no bundle. nanobind's file only lists Python's
# symbols, which the module may leave undefined anyway, and Python loads a shared library too.
set(CMAKE_CXX_LINKER_LAUNCHER bash -c
  [=[set -- "${@/#-Wl,@*/-shared}" && exec "${@/#-bundle/-shared}"]=] link)
