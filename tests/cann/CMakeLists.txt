# These tests see only the public headers. Set AXISFOLD_SOC to run them on another back end.
axisfold_test(cann_test
  SOURCES aclblas_test.cpp client.cpp contract_test.cpp executor_test.cpp operators_test.cpp
          runtime_test.cpp
  LIBRARIES axisfold::cann)

add_subdirectory(${axisfold_SOURCE_DIR}/examples/cann examples)

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME cann_headers
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/headers_test.sh $<TARGET_FILE:axisfold_cann>
      ${axisfold_SOURCE_DIR}/include/axisfold/cann)
  add_test(NAME cann_installed
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.sh ${axisfold_SOURCE_DIR}
      ${axisfold_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})
  set_tests_properties(cann_headers cann_installed PROPERTIES LABELS install)
endif()
