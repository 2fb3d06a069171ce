// `round-trip FOLDER [FLAG...]` takes each launch of a recording through the compiler, the disassembler, the assembler,
// the verifier and the emulator, all in this process. It gives .ci/sanitize that work without the rest of `warpsmith`.
#include <fmt/core.h>

#include <map>

#include "assembly/assembly.h"
#include "compiler/ptxas/flags.h"
#include "emulator/emulator.h"
#include "launch/recording.h"
#include "support/file.h"

namespace warpsmith {
namespace {

cubin::Module build(const launch::Case& recorded, std::vector<std::string> flags) {
  flags.insert(flags.begin(), recorded.options.begin(), recorded.options.end());
  const Bytes cubin = compiler::compile(read_file(recorded.module), compiler::ptxas::parse_flags(flags).options).cubin;
  return assembly::assemble(assembly::disassemble(cubin::read(cubin)));
}

void run(const launch::Case& recorded, const cubin::Module& module) {
  launch::Launch launch = recorded.load();
  emulator::run(module, launch, {.threads = 1});
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    const launch::RecordedBuffer& buffer = recorded.buffers[i];
    if (buffer.after.empty() || buffer.check == launch::Check::Close) continue;
    if (launch::compare(launch.buffers[i], buffer.load(buffer.after), buffer.check) != launch::Agreement::Same)
      fail("buffer {} is wrong", i);
  }
}

int replay(const std::string& folder, const std::vector<std::string>& flags) {
  const auto cases = launch::parse_cases(read_file(fmt::format("{}/{}", folder, launch::kCasesFile)), folder);
  std::map<std::string, cubin::Module> modules;
  size_t passed = 0;
  for (const launch::Case& recorded : cases) {
    try {
      if (!modules.contains(recorded.module)) modules.emplace(recorded.module, build(recorded, flags));
      run(recorded, modules.at(recorded.module));
      ++passed;
    } catch (const Error& error) {
      fmt::print("FAIL {}: {}\n", recorded.name, error.what());
    }
  }
  fmt::print("{} passed, {} failed\n", passed, cases.size() - passed);
  return passed != 0 && passed == cases.size() ? 0 : 1;
}

}  // namespace
}  // namespace warpsmith

int main(int argc, char** argv) { return argc < 2 ? 2 : warpsmith::replay(argv[1], {argv + 2, argv + argc}); }
