cmake_minimum_required(VERSION 3.22)
project(warpsmith VERSION 0.1.0 LANGUAGES C CXX)

option(WARPSMITH_TESTS "Build the tests and benchmarks" OFF)
option(WARPSMITH_SANITIZE "Build for .ci/sanitize" OFF)
set(WARPSMITH_PREBUILT "" CACHE PATH "A finished build folder for a wheel to take its files from, instead of compiling")

if(SKBUILD)
  include(cmake/wheel.cmake)
  if(WARPSMITH_PREBUILT)
    return()
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections -Wl,--build-id)

include(cmake/dependencies.cmake)
include(cmake/sanitize.cmake)
include(cmake/component.cmake)

# In order of use: a folder may use only the folders before it.
foreach(folder support machine isa target sass cubin verify assembly launch emulator gpu ir analysis opt codegen ptx
               translate instrument debuginfo compiler jit hook capture record tune inspect sandbox live audit autotune
               stress qualify capi cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt)
    add_subdirectory(src/${folder})
  endif()
endforeach()

include(cmake/install.cmake)

if(WARPSMITH_TESTS)
  add_subdirectory(tools)
endif()
