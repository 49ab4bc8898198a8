find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(benchmark REQUIRED)

add_library(axisfold_floor SHARED floor.cpp)
axisfold_internal(axisfold_floor)
target_link_libraries(axisfold_floor PRIVATE OpenMP::OpenMP_CXX)

add_executable(loops_bench loops_bench.cpp)
axisfold_internal(loops_bench)
target_link_libraries(loops_bench PRIVATE axisfold_engine benchmark::benchmark)

find_package(Eigen3 REQUIRED NO_MODULE)
add_library(axisfold_small_calls SHARED small_calls.cpp)
axisfold_internal(axisfold_small_calls)
target_link_libraries(axisfold_small_calls PRIVATE axisfold Eigen3::Eigen benchmark::benchmark)
