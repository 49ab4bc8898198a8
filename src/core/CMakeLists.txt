add_library(axisfold_core STATIC alignment.cpp arena.cpp checks.cpp edges.cpp extent.cpp fuse.cpp
  operators.cpp order.cpp problem.cpp problem_extents.cpp sequence.cpp view.cpp)
axisfold_scalar(axisfold_core)

# A library of its own, so that no other file sees the macros of <windows.h>.
if(WIN32)
  add_library(axisfold_system STATIC system/win32.cpp)
else()
  find_package(Threads REQUIRED)
  add_library(axisfold_system STATIC system/posix.cpp system/proc_files.cpp)
  target_link_libraries(axisfold_system PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endif()
axisfold_internal(axisfold_system)
# Threads outlive any dlclose, and so must their code. macOS never unloads a library that has
# thread-local data, as the engine does.
if(is_linux)
  target_link_options(axisfold_system INTERFACE LINKER:-z,nodelete)
endif()
