warpsmith_component(target ws_isa ws_machine)
