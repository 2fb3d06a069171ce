#include <CLI/CLI.hpp>
#include <cstdio>
#include <type_traits>

#include "cli/command.h"
#include "cli/foreground.h"
#include "cli/source.h"
#include "support/error.h"
#include "support/version.h"

namespace warpsmith::cli {
namespace {

constexpr int kUsageStatus = 2;

template <typename T>
CLI::Option* add(CLI::App& app, const char* names, T& value, const char* help) {
  CLI::Option* option = app.add_option(names, value, help);
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    option->allow_extra_args(option->get_positional());  // or it would swallow the positionals after it
  } else if (value != T{}) {
    option->capture_default_str();
  }
  return option;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Compiles PTX to SASS, and reads, writes, checks and runs SASS.", "warpsmith");
  app.set_version_flag("--version", fmt::format("Warpsmith {}, build {}", version(), build_id()));
  app.require_subcommand(1);

  std::vector<std::pair<CLI::App*, std::unique_ptr<Command>>> commands;
#define COMMAND(name, summary) commands.emplace_back(app.add_subcommand(#name, summary), make_##name());
#include "cli/commands.def"
#undef COMMAND
  for (auto& [parser, command] : commands) {
    Arguments arguments(*parser);
    command->declare(arguments);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      fmt::print(stderr, "warpsmith: error: '{}' is not a command; --help lists them\n", argv[1]);
      return kUsageStatus;
    }
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }
  for (auto& [parser, command] : commands) {
    if (parser->parsed()) return command->run();
  }
  return kUsageStatus;
}

}  // namespace

template <typename T>
void Arguments::optional(const char* names, T& value, const char* help) {
  add(app_, names, value, help);
}

template <typename T>
void Arguments::required(const char* names, T& value, const char* help) {
  add(app_, names, value, help)->required();
}

#define INSTANTIATE(...)                                                     \
  template void Arguments::optional(const char*, __VA_ARGS__&, const char*); \
  template void Arguments::required(const char*, __VA_ARGS__&, const char*);
INSTANTIATE(std::string)
INSTANTIATE(std::vector<std::string>)
INSTANTIATE(int)
INSTANTIATE(uint32_t)
INSTANTIATE(uint64_t)
INSTANTIATE(double)

void Arguments::choice(const char* names, std::string& value, const std::vector<std::string>& choices,
                       const char* help) {
  add(app_, names, value, help)->check(CLI::IsMember(choices));
}

void Arguments::flag(const char* names, bool& value, const char* help) { app_.add_flag(names, value, help); }

void Arguments::footer(const char* text) { app_.footer(text); }

}  // namespace warpsmith::cli

int main(int argc, char** argv) {
  try {
    const int status = warpsmith::cli::parse_and_run(argc, argv);
    warpsmith::cli::pass_on_death(status);
    return status;
  } catch (const warpsmith::cli::Diagnostic& diagnostic) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n", diagnostic.what());
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "warpsmith: error: %s\n", error.what());
  }
  return 1;
}
