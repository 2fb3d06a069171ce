warpsmith_component(opt ws_analysis)
