warpsmith_component(analysis ws_ir)
