// warpsmith-ptxas: the compiler behind ptxas's command line. A whole run takes about a millisecond, so start-up counts.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/ptxas/stand_in.h"
#include "compiler/ptxas/messages.h"
#include "compiler/ptxas/respond.h"
#include "support/file.h"

namespace warpsmith::compiler::ptxas {
namespace {

constexpr int kFailure = 255;

// Leaves without freeing anything.
[[noreturn]] void finish(int status, const std::string& log) {
  std::fwrite(log.data(), 1, log.size(), stderr);
  _exit(status);
}

[[noreturn]] void answer(const std::string& text) {
  write_file("-", text);
  _exit(0);
}

std::string read_input(const Flags& flags) {
  // After a flag that we do not know, we cannot be sure which word is the input.
  if (flags.fault && access(flags.input.c_str(), R_OK) != 0) return {};
  if (flags.input.empty() == !flags.input_text) fail("Give one input: a file, or --input-as-string");
  if (same_file(flags.output, flags.input)) fail("The output '{}' would replace the input", flags.output);
  return flags.input_text ? *flags.input_text : read_file(flags.input);
}

// Under `exec`, a flag or a target that we lack may be for NVIDIA's ptxas, so we note it and read on.
[[noreturn]] void run(std::vector<std::string> words) {
  std::optional<StandIn> stand_in = StandIn::under_exec(words);
  const Flags flags = stand_in ? parse_known_flags(words) : parse_flags(words);
  if (stand_in) stand_in->leave_questions_to_nvidia(flags);
  switch (words.empty() ? Flags::Action::Help : flags.action) {
    case Flags::Action::Help: answer(help_text());
    case Flags::Action::Version: answer(stand_in ? stand_in->version() : version_text());
    case Flags::Action::ListVersions: answer(flags.listing);
    case Flags::Action::Compile: break;
  }
  const std::string text = read_input(flags);
  const std::string_view file = flags.input_text ? kTextInput : flags.input;
  const Response response = stand_in ? stand_in->respond(flags, text, file) : respond(flags, text, file);
  if (response.status != Response::Status::Compiled) finish(kFailure, response.log);
  if (!flags.options.check_only) write_file(flags.output, response.cubin);
  finish(0, response.log);
}

}  // namespace
}  // namespace warpsmith::compiler::ptxas

int main(int argc, char** argv) {
  using namespace warpsmith::compiler::ptxas;
  try {
    run({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    finish(kFailure, message("fatal", "Memory allocation failure"));
  } catch (const std::exception& error) {
    finish(kFailure, message("fatal", error.what()));
  }
}
