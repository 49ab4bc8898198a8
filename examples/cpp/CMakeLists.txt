cmake_minimum_required(VERSION 3.22)
project(axisfold_tour LANGUAGES CXX)

if(NOT TARGET axisfold::axisfold)
  find_package(axisfold REQUIRED)
endif()
add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE axisfold::axisfold)

set_target_properties(tour PROPERTIES CXX_EXTENSIONS OFF)
add_test(NAME example_tour COMMAND tour)
