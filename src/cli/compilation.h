// The compiler's options on the command line, and the way from any kind of input file to a cubin.
#pragma once

#include <string>

#include "cli/command.h"
#include "cli/source.h"
#include "compiler/compiler.h"

namespace warpsmith::cli {

// A built-in machine by its name, or a description in a file.
machine::Machine load_machine(const std::string& name_or_path);

class Compilation {
 public:
  void declare(Arguments& arguments);

  // Takes PTX, or CUDA C++ if the name ends in .cu. Prints warnings and dumps to the standard error.
  compiler::Result compile(const std::string& path) const;
  // Also takes a cubin, or SASS if the name ends in .sass.
  Bytes cubin_from(const std::string& path) const;

  // The two steps of compile(), for the commands that do more with them.
  Source ptx_from(const std::string& path) const;
  compiler::Options chosen() const;

  compiler::Options options;

 private:
  compiler::Result compile(const Source& source) const;
  Source ptx_from_cuda(const std::string& path) const;

  std::string arch_;
  std::string cubin_format_;
  std::string machine_;
  std::string choices_;
  bool no_fmad_ = false;
  std::string nvcc_ = "nvcc";
};

}  // namespace warpsmith::cli
