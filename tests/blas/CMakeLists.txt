axisfold_test(blas_test SOURCES nrm2_test.cpp LIBRARIES axisfold::blas)

if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME blas_drop_in
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/drop_in_test.sh $<TARGET_FILE_DIR:axisfold_blas>
      /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas)
  set_tests_properties(blas_drop_in PROPERTIES LABELS install)
endif()
