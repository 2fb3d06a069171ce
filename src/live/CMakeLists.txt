warpsmith_component(live ws_capture ws_sandbox)
