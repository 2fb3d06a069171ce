#include "assembly/assembly.h"
#include "cli/command.h"
#include "cli/source.h"
#include "support/file.h"

namespace warpsmith::cli {
namespace {

class Disasm : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", input_, "A cubin, or - for the standard input");
    arguments.optional("-o,--output", output_, "The SASS text; by default the standard output");
  }

  int run() override {
    refuse_to_replace(input_, output_);
    write_file(output_, Source::read(input_).apply([](std::string_view cubin) {
      return assembly::disassemble(cubin::read(bytes_of(cubin)));
    }));
    return 0;
  }

 private:
  std::string input_;
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_disasm() { return std::make_unique<Disasm>(); }

}  // namespace warpsmith::cli
