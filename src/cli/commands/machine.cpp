#include "cli/command.h"
#include "cli/compilation.h"
#include "cli/machine_probe.h"
#include "machine/description.h"
#include "support/file.h"

namespace warpsmith::cli {
namespace {

class MachineCommand : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.choice("action", action_, {"list", "show", "probe"},
                     "List the built-in machines, check and print one, or measure the GPU at hand");
    arguments.optional("machine", machine_, "For show: a name or a .toml file");
    arguments.optional("-o,--output", output_, "Where to write; by default the standard output");
  }

  int run() override {
    if (action_ == "show") refuse_to_replace(machine_, output_);
    write_file(output_, action_ == "list" ? list() : action_ == "show" ? show() : probe());
    return 0;
  }

 private:
  static std::string list() {
    std::string text;
    for (const auto& [name, description] : machine::built_in()) {
      text += fmt::format("{:10} {}\n", name, description.substr(2, description.find('\n') - 2));
    }
    return text;
  }

  std::string show() const { return machine::to_toml(load_machine(machine_), "Every figure of a machine."); }

  static std::string probe() {
    const gpu::Gpu gpu;
    return machine::to_toml(probe_machine(gpu), gpu.name() +
                                                    ", by `warpsmith machine probe`.\n"
                                                    "Latencies are measured, capacities and clocks are the driver's, "
                                                    "and granules are the default's.");
  }

  std::string action_ = "list";
  std::string machine_ = "hopper";
  std::string output_ = "-";
};

}  // namespace

std::unique_ptr<Command> make_machine() { return std::make_unique<MachineCommand>(); }

}  // namespace warpsmith::cli
