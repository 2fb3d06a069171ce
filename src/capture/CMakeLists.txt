# Its objects go into the preloaded libraries, which supply what it needs of hook/ and jit/.
warpsmith_component(capture ws_gpu)
