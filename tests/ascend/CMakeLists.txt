add_library(ascend_test_support STATIC support.cpp)
axisfold_internal(ascend_test_support)
target_include_directories(ascend_test_support PRIVATE ${axisfold_SOURCE_DIR}/tests)
target_link_libraries(ascend_test_support PUBLIC axisfold_ascend_model axisfold::axisfold)
# It makes and compares every element, and uses no GoogleTest macro.
target_compile_options(ascend_test_support PRIVATE -O1)

axisfold_test(ascend_test
  SOURCES backend_test.cpp chips_test.cpp estimate_test.cpp gather_stats_test.cpp moments_test.cpp
          nrm2_test.cpp program_cache_test.cpp reduce_all_test.cpp rules_test.cpp tiling_test.cpp
  LIBRARIES ascend_test_support axisfold::cann)
set_source_files_properties(chips_test.cpp estimate_test.cpp rules_test.cpp
  PROPERTIES COMPILE_DEFINITIONS __NPU_ARCH__=3510)
set_tests_properties(ascend_test PROPERTIES ENVIRONMENT GTEST_FILTER=-Slow*)
add_test(NAME ascend_full_size COMMAND ascend_test --gtest_filter=Slow*)
set_tests_properties(ascend_full_size PROPERTIES LABELS slow)

# It fails if an estimate misses its target.
add_test(NAME ascend_estimates COMMAND axisfold_estimate)
set_tests_properties(ascend_estimates PROPERTIES LABELS large)

add_subdirectory(package)

# The program for a real card, here on the model. The file that launches on a card is only compiled.
add_test(NAME ascend_self_check COMMAND axisfold_self_check)
set_tests_properties(ascend_self_check PROPERTIES
  ENVIRONMENT "AXISFOLD_SOC=Ascend950PR_9579;AXISFOLD_STREAMS=late" FAIL_REGULAR_EXPRESSION "no kernel")
add_library(ascend_card OBJECT ${axisfold_SOURCE_DIR}/src/card/card.cpp)
axisfold_internal(ascend_card)
target_compile_definitions(ascend_card PRIVATE AXISFOLD_ARCH=arch22)

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME ascend_device_code
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/device_code_test.sh ${axisfold_SOURCE_DIR})
  add_test(NAME ascend_build_script COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/build_script_test.sh
    ${axisfold_SOURCE_DIR} ${axisfold_BINARY_DIR})
  set_tests_properties(ascend_device_code ascend_build_script PROPERTIES LABELS install)
endif()
