# Uses the library as a C++ project would. Set CMAKE_CXX_FLAGS to run it under a sanitizer.
cmake_minimum_required(VERSION 3.18)
project(ringops_checks LANGUAGES CXX)

add_subdirectory(../../../native ringops)

add_executable(check_ops check_ops.cpp)
target_link_libraries(check_ops PRIVATE ringops::ringops)

add_executable(check_rings check_rings.cpp)
target_link_libraries(check_rings PRIVATE ringops::ringops)
target_include_directories(check_rings PRIVATE ../../../native/src)

add_executable(check_operators check_operators.cpp)
target_link_libraries(check_operators PRIVATE ringops::ringops)
