warpsmith_component(support Threads::Threads tsl::robin_map)
# Debian ships {fmt} only as a shared library; format.cpp compiles it once so that our programs can be static.
target_include_directories(ws_support SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS WARPSMITH_VERSION="${PROJECT_VERSION}")
