#include "assembly/assembly.h"
#include "cli/command.h"
#include "cli/modules.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

class Disasm : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", input_, kBinaryHelp);
    arguments.optional("-o,--output", output_, "The SASS text; by default the standard output");
    arguments.optional("-k,--kernel", kernels_, "Only this kernel; may be repeated");
  }

  int run() override {
    refuse_to_replace(input_, output_);
    const Source file = Source::read(input_);
    std::string text;
    for_each_cubin(file, kernels_, [&](const Source& cubin, const cubin::Module& module) {
      if (cubin.path != file.path) text += fmt::format("{}// {}\n", text.empty() ? "" : "\n", printable(cubin.path));
      text += cubin.apply([&](std::string_view) { return assembly::disassemble(module); });
    });
    write_file(output_, text);
    return 0;
  }

 private:
  std::string input_;
  std::string output_ = "-";
  std::vector<std::string> kernels_;
};

}  // namespace

std::unique_ptr<Command> make_disasm() { return std::make_unique<Disasm>(); }

}  // namespace warpsmith::cli
