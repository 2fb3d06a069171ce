warpsmith_component(codegen ws_analysis ws_isa ws_sass ws_machine ws_cubin)
# Its loops over a profile of pressure must be vectorised.
set_source_files_properties(schedule/latency.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
