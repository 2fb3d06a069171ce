find_package(nlohmann_json REQUIRED)

warpsmith_component(sandbox ws_gpu)
target_link_libraries(ws_sandbox PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(job.cpp PROPERTIES COMPILE_OPTIONS -O0) # slow to optimise, and little used
