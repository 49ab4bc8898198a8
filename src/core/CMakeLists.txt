add_library(axisfold_core STATIC checks.cpp fuse.cpp view.cpp)
axisfold_scalar(axisfold_core)
