warpsmith_preload(warpsmith-record capture.cpp $<TARGET_OBJECTS:ws_capture> $<TARGET_OBJECTS:ws_hook>)
target_link_libraries(warpsmith-record PRIVATE ws_gpu)
