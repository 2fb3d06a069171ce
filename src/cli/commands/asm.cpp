#include "assembly/assembly.h"
#include "cli/command.h"
#include "cli/source.h"
#include "support/file.h"

namespace warpsmith::cli {
namespace {

class Asm : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", input_, "SASS text, or - for the standard input");
    arguments.required("-o,--output", output_, "The cubin");
    arguments.flag("--fresh-controls", options_.fresh_controls,
                   "Work out every control code, even those that are given");
    arguments.flag("--line-info", line_info_, "If the text names no source file, make its own lines the source lines");
    arguments.flag("--no-verify", unverified_, "Write the cubin even if it has hazards");
  }

  int run() override {
    refuse_to_replace(input_, output_);
    options_.verify = !unverified_;
    if (line_info_) options_.path = input_;
    write_file(output_, Source::read(input_).apply([this](std::string_view text) {
      return cubin::write(assembly::assemble(text, options_));
    }));
    return 0;
  }

 private:
  std::string input_;
  std::string output_;
  assembly::Options options_;
  bool line_info_ = false;
  bool unverified_ = false;
};

}  // namespace

std::unique_ptr<Command> make_asm() { return std::make_unique<Asm>(); }

}  // namespace warpsmith::cli
