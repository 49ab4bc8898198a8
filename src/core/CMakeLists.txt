add_library(axisfold_core STATIC arena.cpp checks.cpp fuse.cpp grouping.cpp operators.cpp
  problem.cpp quantiles.cpp view.cpp windows.cpp)
axisfold_scalar(axisfold_core)
