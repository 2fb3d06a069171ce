warpsmith_component(translate ws_analysis ws_ptx ws_cubin)

include(library/embed.cmake)
warpsmith_embed_library(ws_translate)
