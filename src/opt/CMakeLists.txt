warpsmith_component(opt ws_ir ws_analysis ws_ptx ws_translate)
