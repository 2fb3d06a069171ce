// Takes what kernels print, which the driver writes to the C library's stdout while a thread waits for the GPU.
#pragma once

#include <string>

namespace warpsmith::live {

// While it lasts, stdout goes to a file in memory, and other threads that use it wait. File descriptor 1 is left alone,
// so what they write there directly, as Python does, still arrives.
class Printed {
 public:
  Printed();
  Printed(const Printed&) = delete;
  Printed& operator=(const Printed&) = delete;
  ~Printed();

  std::string text() const;

 private:
  int file_;
  int original_;
};

// Without us, a kernel's lines would come after those that the program prints before it next waits or launches. So they
// are held until then.
void print_later(const std::string& text);
void print_held();

}  // namespace warpsmith::live
