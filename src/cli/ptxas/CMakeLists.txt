# Most kernels compile in less time than an ordinary C++ program takes to start, so this one is linked with care.
add_executable(warpsmith-ptxas heap.cpp layout.cpp main.cpp pool.cpp stand_in.cpp)
target_link_libraries(warpsmith-ptxas PRIVATE ws_jit)
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/layout.ld)
target_link_options(warpsmith-ptxas PRIVATE -no-pie -fuse-ld=bfd -T ${layout}
                    LINKER:-z,noseparate-code,-z,norelro,-z,max-page-size=0x200000)
set_target_properties(warpsmith-ptxas PROPERTIES LINK_DEPENDS ${layout})

# Linux caches a file in pieces as large as the writes that made it, and a linker's are small.
add_custom_command(TARGET warpsmith-ptxas POST_BUILD COMMAND dd if=$<TARGET_FILE:warpsmith-ptxas> of=copy bs=16M status=none
                   COMMAND chmod +x copy COMMAND mv copy $<TARGET_FILE:warpsmith-ptxas>)

# glibc starts by asking the processor about itself many times over, and in a virtual machine each question traps.
# That is a fifth of a typical run. musl asks nothing, and takes glibc's place where the C++ runtime works with it.
find_path(WARPSMITH_MUSL musl-gcc.specs PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-musl NO_DEFAULT_PATH)
# Not -static, with which GCC registers the unwind tables at every start. musl's threads get the stack that is declared.
set(use_musl -B${WARPSMITH_MUSL} -L${WARPSMITH_MUSL} -static-libgcc -Wl,-Bstatic,--no-dynamic-linker,-z,stack-size=0x800000)
if(WARPSMITH_MUSL AND NOT DEFINED WARPSMITH_MUSL_STATUS)
  try_run(WARPSMITH_MUSL_STATUS links ${CMAKE_CURRENT_BINARY_DIR}/probe
          SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/musl.cpp ${CMAKE_CURRENT_SOURCE_DIR}/musl_probe.cpp
          COMPILE_DEFINITIONS -O2 LINK_OPTIONS -no-pie -fuse-ld=bfd -Wl,--gc-sections ${use_musl})
endif()
if(WARPSMITH_MUSL AND WARPSMITH_MUSL_STATUS STREQUAL "0")
  target_sources(warpsmith-ptxas PRIVATE musl.cpp musl_malloc.cpp)
  target_link_options(warpsmith-ptxas PRIVATE ${use_musl})
else()
  message(STATUS "warpsmith-ptxas is linked with glibc, so it starts more slowly than with musl")
  target_link_options(warpsmith-ptxas PRIVATE -static)
endif()

if(WARPSMITH_TESTS)
  add_executable(test_heap heap.cpp pool.cpp ${PROJECT_SOURCE_DIR}/tests/cli/heap_test.cpp)
  target_link_libraries(test_heap PRIVATE ws_support GTest::gtest_main)
  set_target_properties(test_heap PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  add_test(NAME heap COMMAND test_heap)
endif()
