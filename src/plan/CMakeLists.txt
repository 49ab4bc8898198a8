add_library(axisfold_plan STATIC fuse.cpp plan.cpp)
axisfold_scalar(axisfold_plan)
