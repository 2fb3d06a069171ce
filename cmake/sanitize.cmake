# The build that .ci/sanitize makes, with Clang. It is run only once, so it is set up to compile quickly: unoptimised,
# and with the standard headers precompiled.
if(WARPSMITH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  set(CMAKE_CXX_FLAGS_RELEASE -O0)
  add_compile_options(${sanitizers} -gline-tables-only -D_GLIBCXX_ASSERTIONS -fconstexpr-steps=100000000)
  add_link_options(${sanitizers})
endif()

# Gives `target` the precompiled headers of `owner`, which is itself or has the same flags. Any that follow are added.
function(warpsmith_precompile target owner)
  if(NOT WARPSMITH_SANITIZE)
    return()
  elseif(target STREQUAL owner)
    target_precompile_headers(${target} PRIVATE <algorithm> <functional> <map> <memory> <optional> <span> <string>
                              <unordered_map> <vector> <fmt/core.h> <tsl/robin_map.h> ${ARGN})
  else()
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endif()
endfunction()
