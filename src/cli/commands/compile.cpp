#include <filesystem>

#include "cli/command.h"
#include "cli/compilation.h"
#include "cli/probe_report.h"
#include "support/file.h"
#include "support/names.h"

namespace warpsmith::cli {
namespace {

class Compile : public Command {
 public:
  void declare(Arguments& arguments) override {
    compiler::Options& options = compilation_.options;
    arguments.required("input", input_, "PTX, a .cu file, or - for the standard input");
    arguments.optional("-o,--output", output_, "The cubin; by default the input's name with .cubin, in this folder");
    compilation_.declare(arguments);
    arguments.optional("-e,--entry", options.entries, "Compile only this kernel; may be repeated");
    arguments.optional("--probe", options.probes, kProbeHelp);
    arguments.flag("--line-info", options.line_info, "Keep source lines, for profilers and fault reports");
    arguments.flag("-v,--verbose", verbose_, "Print what each kernel uses");
    arguments.optional("-j,--threads", options.threads, "Kernels to compile at once; by default, one a core");
    arguments.optional("--dump-after", options.dump_after, "Print the code after this pass, or after 'all'");
    arguments.flag("--time-passes", options.time_passes, "Print the time that each pass takes");
    arguments.flag("--validate", options.validate, "Run the compiler's own checks between passes");
  }

  int run() override {
    if (output_.empty()) {
      output_ = std::filesystem::path(input_ == "-" ? "out" : input_).filename().replace_extension(".cubin");
    }
    refuse_to_replace(input_, output_);
    const compiler::Result result = compilation_.compile(input_);
    write_file(output_, result.cubin);
    if (verbose_) report(result);
    return 0;
  }

 private:
  static void report(const compiler::Result& result) {
    for (const compiler::KernelReport& kernel : result.kernels) {
      fmt::print(stderr, "{}: {} registers, {} barriers, {} bytes shared, {} bytes stack, {} bytes spilled\n",
                 demangled(kernel.name), kernel.registers, kernel.barriers, kernel.shared_bytes, kernel.stack_bytes,
                 kernel.spill_store_bytes);
    }
  }

  std::string input_;
  std::string output_;
  Compilation compilation_;
  bool verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_compile() { return std::make_unique<Compile>(); }

}  // namespace warpsmith::cli
