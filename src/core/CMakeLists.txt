add_library(axisfold_core STATIC alignment.cpp arena.cpp checks.cpp edges.cpp extent.cpp fuse.cpp
  operators.cpp order.cpp problem.cpp problem_extents.cpp sequence.cpp view.cpp)
axisfold_scalar(axisfold_core)
