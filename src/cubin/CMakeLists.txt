warpsmith_component(cubin ws_target)
