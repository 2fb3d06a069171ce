warpsmith_component(analysis ws_ir ws_target)
