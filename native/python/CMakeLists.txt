# Compiles the committed output of bindgen, so installing needs neither bindgen nor libclang.
cmake_minimum_required(VERSION 3.26)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(generated ${PROJECT_SOURCE_DIR}/../generated/ringops_native/_native)
add_custom_command(
  OUTPUT ffi.c
  COMMAND Python::Interpreter -m cffi.gen_src read-sources ringops_native._ffi
          ${generated}/cdef.h ${generated}/prelude.c ffi.c
  DEPENDS ${generated}/cdef.h ${generated}/prelude.c
  VERBATIM
)

Python_add_library(_ffi MODULE USE_SABI 3.11 ffi.c ${generated}/shim.cpp ${generated}/entries.c
                   ${generated}/bindgen_module.c)
set_target_properties(_ffi PROPERTIES SUFFIX .abi3.so)
target_include_directories(_ffi PRIVATE ${generated})
target_compile_options(_ffi PRIVATE -w -fno-plt $<$<CONFIG:Release>:-O2>)
target_link_libraries(_ffi PRIVATE ringops)
install(TARGETS _ffi DESTINATION ringops_native)
