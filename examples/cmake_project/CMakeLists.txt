cmake_minimum_required(VERSION 3.26)
project(greeter LANGUAGES CXX)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

add_library(greeter STATIC greeter.cpp)
set_target_properties(greeter PROPERTIES POSITION_INDEPENDENT_CODE ON)

# It runs on every build, and itself finds out whether anything changed.
add_custom_target(bindings ALL
  COMMAND ${CMAKE_COMMAND} -E env CXX=${CMAKE_CXX_COMPILER}
          ${Python_EXECUTABLE} -m bindgen build ${PROJECT_SOURCE_DIR}/preset.toml
          -L $<TARGET_FILE_DIR:greeter> -l greeter -o python
  DEPENDS greeter
  VERBATIM
)
install(DIRECTORY ${PROJECT_BINARY_DIR}/python/greeter DESTINATION .
        PATTERN _native EXCLUDE PATTERN __pycache__ EXCLUDE)
