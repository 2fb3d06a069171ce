// Run while configuring. It uses what differs between C libraries, so it fails if this toolchain does not suit musl.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>

int main(int argc, char** /*argv*/) {
  std::string caught;
  std::thread([&] {
    try {
      char text[32];
      std::snprintf(text, sizeof text, "%d", argc);
      throw std::runtime_error(text);
    } catch (const std::exception& error) {
      caught = error.what();
    }
  }).join();
  return std::strtol(caught.c_str(), nullptr, 0) == argc ? EXIT_SUCCESS : EXIT_FAILURE;
}
