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

# AXISFOLD_SOC matters only where the card library was built over the model.
if(TARGET axisfold::card)
  add_executable(example_card card.cpp)
  target_link_libraries(example_card PRIVATE axisfold::card)
  add_test(NAME example_card COMMAND example_card)
  set_tests_properties(example_card PROPERTIES ENVIRONMENT AXISFOLD_SOC=Ascend910B3)
endif()
