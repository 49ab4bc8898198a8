# libaxisfold_card and its self-check: with the vendor's toolkit, or on the model.

add_library(axisfold_card SHARED
  calls.cpp current_device.cpp surroundings.cpp ${axisfold_SOURCE_DIR}/src/cann/aclnn/operators.cpp)
add_library(axisfold::card ALIAS axisfold_card)
axisfold_internal(axisfold_card)
target_compile_definitions(axisfold_card PRIVATE AXISFOLD_CARD)
target_include_directories(axisfold_card PUBLIC
  $<BUILD_INTERFACE:${axisfold_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(axisfold_card PRIVATE axisfold_cann_layer)
# Spelt with -Wl, because CMake cannot expand LINKER: for the vendor's language.
target_link_options(axisfold_card PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,--gc-sections)
set_target_properties(axisfold_card PROPERTIES
  EXPORT_NAME card
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(AXISFOLD_ASCEND_TOOLKIT)
  include(toolkit.cmake)
else()
  target_sources(axisfold_card PRIVATE model_card.cpp)
  target_link_libraries(axisfold_card PUBLIC axisfold_cann PRIVATE axisfold_ascend_model)
  set_target_properties(axisfold_card PROPERTIES INSTALL_RPATH $ORIGIN)
endif()

add_executable(axisfold_self_check
  self_check/bench.cpp self_check/checks.cpp self_check/main.cpp self_check/times.cpp)
axisfold_internal(axisfold_self_check)
target_link_libraries(axisfold_self_check PRIVATE axisfold_card)
if(NOT AXISFOLD_ASCEND_TOOLKIT)
  target_compile_options(axisfold_self_check PRIVATE -O0) # It times nothing on the model.
  add_subdirectory(estimate)
endif()

install(TARGETS axisfold_card EXPORT axisfold-targets LIBRARY COMPONENT card)
install(FILES ${axisfold_SOURCE_DIR}/include/axisfold/card.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/axisfold COMPONENT card)
install(DIRECTORY pytorch/axisfold_npu DESTINATION ${CMAKE_INSTALL_DATADIR}/axisfold/python
  COMPONENT card FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
