cmake_minimum_required(VERSION 3.18)
project(ringops LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(Threads REQUIRED)

# Whatever dlpack.h the machine has may be too old for these sources. A parent project keeps its own.
add_compile_definitions(RINGOPS_BUNDLED_DLPACK)

function(ringops_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE src)
  # The kernels are vectorised by hand, so -O3 would only lengthen the build.
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-semantic-interposition
                         $<$<CONFIG:Release>:-O2>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

file(GLOB ringops_sources CONFIGURE_DEPENDS src/*/*.cpp)
list(FILTER ringops_sources EXCLUDE REGEX "/cuda/absent.cpp$")
add_library(ringops STATIC ${ringops_sources})
add_library(ringops::ringops ALIAS ringops)
ringops_configure(ringops)
target_link_libraries(ringops PUBLIC Threads::Threads)

# Builds the one kernel source for an instruction set. src/cpu/isa.cpp chooses at run time.
function(ringops_kernels isa)
  add_library(ringops_${isa} OBJECT src/cpu/simd/binary_table.cpp src/cpu/simd/fold_table.cpp)
  ringops_configure(ringops_${isa})
  target_compile_definitions(ringops_${isa} PRIVATE RINGOPS_ISA=${isa})
  # Integers wrap, and every instruction set rounds each operation the same way.
  target_compile_options(ringops_${isa} PRIVATE -fwrapv -ffp-contract=off ${ARGN})
  # In every type of build, as GCC 12 crashes on unoptimised AVX-512 vectors.
  target_compile_options(ringops_${isa} PRIVATE -O2)
  target_sources(ringops PRIVATE $<TARGET_OBJECTS:ringops_${isa}>)
endfunction()

ringops_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  ringops_kernels(avx2 -mavx2 -mf16c)
  ringops_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mf16c)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  ringops_kernels(neon -DRINGOPS_NEON)
endif()

include(cmake/cuda.cmake)

if(SKBUILD OR RINGOPS_PYTHON)
  add_subdirectory(python)
endif()
