find_package(nlohmann_json REQUIRED)

warpsmith_component(audit ws_support)
target_link_libraries(ws_audit PRIVATE nlohmann_json::nlohmann_json)
warpsmith_compile_with(-O0 json.cpp) # slow to optimise, and little used

# The program keeps NVIDIA's compilers, so this library takes only the means of interception from ws_hook.
set(interception "$<FILTER:$<TARGET_OBJECTS:ws_hook>,INCLUDE,/(gpus|intercept|inputs|jit_options)[.]cpp>")
warpsmith_preload(warpsmith-audit ${interception} $<TARGET_OBJECTS:ws_audit> $<TARGET_OBJECTS:ws_live>
                  $<TARGET_OBJECTS:ws_capture>)
target_link_libraries(warpsmith-audit PRIVATE ws_inspect ws_sandbox ws_tune)
