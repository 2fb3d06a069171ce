find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(tsl-robin-map REQUIRED)

if(WARPSMITH_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
endif()
