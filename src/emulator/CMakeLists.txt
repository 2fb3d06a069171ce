warpsmith_component(emulator ws_launch ws_machine)
# Lane loops must vectorise, and every rounding must happen where it is written.
target_compile_options(ws_emulator PRIVATE -ftree-vectorize -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(ws_emulator PRIVATE -march=x86-64-v3)
endif()
set_target_properties(ws_emulator PROPERTIES DISABLE_PRECOMPILE_HEADERS ON) # they are made with other flags

if(WARPSMITH_TESTS)
  foreach(target test_emulator bench_emulator record-probes)
    target_link_libraries(${target} PRIVATE ws_assembly)
  endforeach()
  target_link_libraries(record-probes PRIVATE ws_gpu)
  target_include_directories(record-probes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
endif()
