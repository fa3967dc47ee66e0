# Adds the CUDA kernels to the library, or else the stand-in that explains their absence.
#
# RINGOPS_CUDA, as a CMake or an environment variable, is ON, OFF, or AUTO: on if there are both a
# GPU and a compiler that is new enough. CMAKE_CUDA_ARCHITECTURES, or CUDAARCHS in the environment,
# picks the GPUs.

set(ringops_cuda "${RINGOPS_CUDA}")
if(ringops_cuda STREQUAL "")
  set(ringops_cuda "$ENV{RINGOPS_CUDA}")
endif()
string(TOUPPER "${ringops_cuda}" ringops_cuda)
if(NOT ringops_cuda MATCHES "^(|AUTO|ON|OFF|1|0|TRUE|FALSE)$")
  message(FATAL_ERROR "RINGOPS_CUDA is '${ringops_cuda}'; expected ON, OFF or AUTO")
endif()

find_program(RINGOPS_NVCC NAMES $ENV{CUDACXX} nvcc PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
if(CMAKE_CUDA_COMPILER)
  set(RINGOPS_NVCC ${CMAKE_CUDA_COMPILER})
endif()

# The first release that knows sm_90.
set(ringops_least_nvcc 11.8)
set(ringops_old_nvcc "")
if(RINGOPS_NVCC)
  execute_process(COMMAND ${RINGOPS_NVCC} --version OUTPUT_VARIABLE ringops_banner ERROR_QUIET)
  if(ringops_banner MATCHES "release ([0-9]+\\.[0-9]+)")
    if(CMAKE_MATCH_1 VERSION_LESS ringops_least_nvcc)
      set(ringops_old_nvcc
          "${RINGOPS_NVCC} is release ${CMAKE_MATCH_1}; the kernels need ${ringops_least_nvcc}")
    endif()
  endif()
endif()

if(ringops_cuda MATCHES "^(|AUTO)$")
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE ringops_gpus ERROR_QUIET)
  set(ringops_cuda OFF)
  if(RINGOPS_NVCC AND ringops_gpus MATCHES "GPU 0")
    if(ringops_old_nvcc)
      message(WARNING "ringops: building without CUDA, because ${ringops_old_nvcc}")
    else()
      set(ringops_cuda ON)
    endif()
  endif()
elseif(ringops_cuda AND ringops_old_nvcc)
  message(FATAL_ERROR "RINGOPS_CUDA is ON, but ${ringops_old_nvcc}")
endif()

message(STATUS "ringops: CUDA is ${ringops_cuda}")
if(NOT ringops_cuda)
  target_sources(ringops PRIVATE src/cuda/absent.cpp)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  if(NOT RINGOPS_NVCC)
    message(FATAL_ERROR "RINGOPS_CUDA is ON, but nvcc was not found; add it to PATH or set CUDACXX")
  endif()
  set(CMAKE_CUDA_COMPILER ${RINGOPS_NVCC})
endif()
# Not cached, so that a build folder follows the environment.
if(DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set_target_properties(ringops PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")

function(ringops_cuda_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  # As on the CPU, no multiplication is fused with an addition.
  target_compile_options(${target} PRIVATE -fmad=false)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON)
  target_sources(ringops PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

file(GLOB ringops_cuda_sources CONFIGURE_DEPENDS src/cuda/*.cu)
list(FILTER ringops_cuda_sources EXCLUDE REGEX "/kernels.cu$")
ringops_cuda_objects(ringops_cuda_host ${ringops_cuda_sources})
foreach(element float16 bfloat16 float double int8_t uint8_t int16_t int32_t int64_t)
  ringops_cuda_objects(ringops_cuda_${element} src/cuda/kernels.cu)
  target_compile_definitions(ringops_cuda_${element} PRIVATE RINGOPS_ELEMENT=${element})
endforeach()

# A static runtime loads without a driver.
get_target_property(ringops_cudart CUDA::cudart_static IMPORTED_LOCATION)
target_link_libraries(ringops PUBLIC ${ringops_cudart} ${CMAKE_DL_LIBS} rt)
