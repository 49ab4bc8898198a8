cmake_minimum_required(VERSION 3.22)
project(axisfold_cann_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(axisfold REQUIRED)
endif()
enable_testing()

foreach(source reduce_all.cpp reduce_std_v2_update.c sync_batch_norm_gather_stats.c nrm2.c)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE axisfold::cann)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()
