#include "cli/command.h"
#include "cli/compilation.h"
#include "cli/probe_report.h"
#include "compiler/run_passes.h"
#include "support/file.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

class Opt : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("input", input_, "PTX, IR text, a .cu file, or - for the standard input");
    arguments.optional("-o,--output", output_, "The IR text; by default, the standard output");
    arguments.optional("--passes", passes_, "The passes to run, in order, as in simplify,hoist");
    arguments.flag("--list", list_, "List the passes, in the compiler's order");
    arguments.optional("-e,--entry", compilation_.options.entries, "Only this kernel of the PTX; may be repeated");
    arguments.optional("--probe", compilation_.options.probes, kProbeHelp);
    compilation_.declare(arguments);
  }

  int run() override {
    if (list_) {
      for (const auto& [name, level] : compiler::pass_names()) fmt::print("{:<16}-O{}\n", name, level);
      return 0;
    }
    if (input_.empty()) fail("give an input, or --list");
    const std::vector<std::string_view> names = split(passes_, ", ");
    const std::vector<std::string> passes(names.begin(), names.end());
    compiler::check_pass_list(passes);  // its faults are not the file's
    const compiler::Options options = compilation_.chosen();
    refuse_to_replace(input_, output_);
    const Source source = compilation_.ptx_from(input_);
    write_file(output_,
               source.apply([&](std::string_view text) { return compiler::run_passes(text, passes, options); }));
    return 0;
  }

 private:
  std::string input_;
  std::string output_ = "-";
  std::string passes_;
  bool list_ = false;
  Compilation compilation_;
};

}  // namespace

std::unique_ptr<Command> make_opt() { return std::make_unique<Opt>(); }

}  // namespace warpsmith::cli
