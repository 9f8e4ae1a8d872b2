# A GoogleTest suite for host code, built against a prefix:
#   hccl-sched prefix ~/hccl-sched
#   cmake -B build -DCMAKE_PREFIX_PATH=~/hccl-sched && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.20)
project(tensor_parallel_test CXX)

find_package(hccl-sched 0.1 REQUIRED)
find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_executable(layer_test linear_test.cpp plan_test.cpp)
target_compile_features(layer_test PRIVATE cxx_std_17)
target_compile_options(layer_test PRIVATE -Wall -Wextra -Werror)
target_link_libraries(layer_test PRIVATE hccl-sched::cann hccl-sched::device GTest::gtest_main)

foreach(platform a2 950)
  gtest_discover_tests(layer_test TEST_PREFIX "${platform}." PROPERTIES ENVIRONMENT "HCCL_SCHED_PLATFORM=${platform}")
endforeach()

# A kernel is checked in the same way: COMMAND hccl-sched::cli check my_kernel_check.cpp --ranks 8
add_test(NAME toolchain COMMAND hccl-sched::cli doctor)
