add_library(axisfold_plan STATIC fuse.cpp)
axisfold_internal(axisfold_plan)
