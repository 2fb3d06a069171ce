find_package(nlohmann_json REQUIRED)

warpsmith_component(launch ws_cubin ws_machine)
target_link_libraries(ws_launch PRIVATE nlohmann_json::nlohmann_json)
