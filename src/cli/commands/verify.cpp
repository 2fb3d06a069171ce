#include "verify/verify.h"

#include "cli/command.h"
#include "cli/modules.h"

namespace warpsmith::cli {
namespace {

class Verify : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", inputs_, "Cubins, executables, objects, libraries or fat binaries, from any compiler");
    arguments.optional("-k,--kernel", kernels_, "Only this kernel; may be repeated");
    arguments.flag("-q,--quiet", quiet_, "Print findings only");
    arguments.footer("Exits with 0 if every file is free of hazards, and with 1 if not.");
  }

  int run() override {
    bool clean = true;
    for (const std::string& path : inputs_) clean &= verify_file(path);
    return clean ? 0 : 1;
  }

 private:
  bool verify_file(const std::string& path) const {
    size_t findings = 0;
    size_t instructions = 0;
    for_each_cubin(Source::read(path), kernels_, [&](const Source& cubin, const cubin::Module& module) {
      for (const cubin::Function& function : module.functions) {
        instructions += function.code.size();
        for (const verify::Finding& finding : verify::check(function, verify::Maker::Any)) {
          fmt::print("{}: {}", cubin.path, verify::describe(finding, function, module));
          ++findings;
        }
      }
    });
    if (!quiet_) {
      const std::string count = findings == 0 ? "no" : std::to_string(findings);
      fmt::print("{}: {} hazard{} in {} instructions\n", path, count, findings == 1 ? "" : "s", instructions);
    }
    return findings == 0;
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> kernels_;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> make_verify() { return std::make_unique<Verify>(); }

}  // namespace warpsmith::cli
