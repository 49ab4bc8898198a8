# These tests see only the public headers.
axisfold_test(cann_test
  SOURCES aclblas_test.cpp card_test.cpp client.cpp contract_test.cpp executor_test.cpp
          operators_test.cpp routing_test.cpp runtime_test.cpp streams_test.cpp
  LIBRARIES axisfold::cann axisfold::card)

# The same tests through the Ascend C kernels, on the checking model.
foreach(soc ascend310p ascend910b ascend950)
  add_test(NAME cann_test_${soc}
    COMMAND cann_test --gtest_filter=-PublishedShapes.*:Runtime.*:Card*)
  set_tests_properties(cann_test_${soc} PROPERTIES ENVIRONMENT AXISFOLD_SOC=${soc})
endforeach()
# And through the card library, on chips that have other than their family's usual cores.
foreach(soc Ascend310P1 Ascend910B3 Ascend950PR_9599)
  add_test(NAME card_test_${soc} COMMAND cann_test --gtest_filter=Contract.*:Operators.*)
  set_tests_properties(card_test_${soc} PROPERTIES
    ENVIRONMENT "AXISFOLD_SOC=${soc};AXISFOLD_TEST_CARD=1")
endforeach()
foreach(soc ascend910b ascend950)
  add_test(NAME cann_full_size_${soc} COMMAND cann_test --gtest_filter=PublishedShapes.*)
  set_tests_properties(cann_full_size_${soc} PROPERTIES ENVIRONMENT AXISFOLD_SOC=${soc} LABELS slow)
endforeach()

add_subdirectory(${axisfold_SOURCE_DIR}/examples/cann examples)

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME cann_headers
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/headers_test.sh $<TARGET_FILE:axisfold_cann>
      ${axisfold_SOURCE_DIR}/include/axisfold/cann $<TARGET_FILE:axisfold_card>)
  add_test(NAME cann_installed
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${axisfold_SOURCE_DIR}
      ${axisfold_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(cann_headers cann_installed PROPERTIES LABELS install)
endif()
