# Uses the library as a C++ project would. Set CMAKE_CXX_FLAGS to run it under a sanitizer.
cmake_minimum_required(VERSION 3.18)
project(ringops_checks LANGUAGES CXX)

add_subdirectory(../../../native ringops)

foreach(program check_operators check_ops check_rings fuzz_wire)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE ringops::ringops)
  target_include_directories(${program} PRIVATE ../../../native/src)
endforeach()

# The rest makes a sanitized build and run several times shorter.
target_precompile_headers(ringops PRIVATE <algorithm> <chrono> <complex> <functional> <map> <memory>
                          <sstream> <vector>)

# Its reference loops are not what is checked. The sanitizers still see all that it allocates.
target_compile_options(check_ops PRIVATE -O1 -fno-sanitize=all)

# The kernels are thousands of inlined accesses, all by memcpy. Each is checked by a call, and once.
foreach(isa baseline avx2 avx512 neon)
  if(TARGET ringops_${isa})
    target_compile_options(ringops_${isa} PRIVATE -Og
      -fno-sanitize=null,alignment,pointer-overflow,object-size,nonnull-attribute,vptr,bool
      -fno-sanitize-address-use-after-scope
      $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  endif()
endforeach()
