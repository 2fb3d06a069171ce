#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "audit/report.h"
#include "cli/command.h"
#include "cli/recording_folder.h"
#include "cli/session.h"
#include "jit/cache.h"
#include "launch/recording.h"
#include "support/file.h"

namespace warpsmith::cli {
namespace {

namespace fs = std::filesystem;

// The folder outlasts the audit, so that a program can be built under one and run under the next.
fs::path choose_sources_folder(const fs::path& scratch) try {
  const fs::path folder = cache_root() / "audit";
  jit::make_private_folder(folder);
  return folder;
} catch (const Error& error) {
  fmt::print(stderr, "warpsmith: warning: running without a cache: {}\n", error.what());
  return scratch;
}

class Audit : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.optional("--json", json_, "Write every finding to this file");
    arguments.optional("--save", options_.recording, "Save each launch that differs in this recording, a new folder");
    arguments.optional("--launches", options_.launches,
                       "How many of each kernel to audit, and as many again that have a new grid or block");
    arguments.optional("--rounds", options_.rounds, "Timed runs of each side, for each launch");
    arguments.optional("--timeout", options_.seconds, "Seconds after which a kernel is taken to hang");
    arguments.flag("--in-place", options_.in_place, "Save time by not trying our code in a second process first");
    session_.declare(arguments);
    arguments.footer("Example: warpsmith audit -- python train.py");
  }

  int run() override {
    if (options_.launches == 0) fail("--launches takes 1 or more");
    if (options_.rounds == 0) fail("--rounds takes 1 or more");
    if (!(options_.seconds > 0 && options_.seconds <= 86400)) fail("--timeout takes more than 0, and up to 86400");
    const TemporaryFolder scratch;
    prepare(fs::absolute(scratch.path()));
    const int status = session_.run("libwarpsmith-audit.so");

    const audit::Report report(audit::decode_journal(read_file(options_.journal)));
    fmt::print(stderr, "{}", report.table());
    if (!json_.empty()) write_file(json_, report.json(status));
    return report.found_wrong_code() ? 1 : status;
  }

 private:
  void prepare(const fs::path& scratch) {
    if (!options_.recording.empty()) {
      options_.recording = make_recording_folder(options_.recording);
      write_file(fs::path(options_.recording) / launch::kCasesFile, "");
    }
    options_.sources = choose_sources_folder(scratch);
    options_.journal = scratch / "journal";
    write_file(options_.journal, "");
    setenv(audit::kOptionsVariable, audit::encode(options_).c_str(), 1);
    setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false", 0);  // or three quarters of the GPU's memory is one allocation
    session_.watches = true;
  }

  Session session_;
  audit::Options options_;
  std::string json_;
};

}  // namespace

std::unique_ptr<Command> make_audit() { return std::make_unique<Audit>(); }

}  // namespace warpsmith::cli
