#include "inspect/check.h"

#include "cli/compilation.h"
#include "cli/shape_options.h"
#include "inspect/binaries.h"
#include "support/text.h"

namespace warpsmith::cli {
namespace {

class Check : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", input_, "PTX, a .cu file, or - for the standard input");
    arguments.optional("-e,--entry", compilation_.options.entries, "Check only this kernel; may be repeated");
    shape_.declare(arguments);
    compilation_.declare(arguments);
  }

  int run() override {
    const compiler::Options options = compilation_.chosen();
    const inspect::Shape shape = shape_.shape();
    const Source source = compilation_.ptx_from(input_);
    if (inspect::is_binary(bytes_of(source.contents))) fail("`check` reads PTX, and '{}' is compiled code", input_);
    const auto findings = source.apply([&](std::string_view ptx) { return inspect::check(ptx, options, shape); });
    for (const inspect::Finding& finding : std::span(findings).first(std::min(findings.size(), kMostShown))) {
      fmt::print("{}\n",
                 source.describe("error", finding.location, fmt::format("{} [{}]", finding.message, finding.kind)));
      if (!finding.source.empty()) fmt::print("{}: note: the source of that line\n", printable(finding.source));
    }
    fmt::print("{}: {}{}\n", source.path, count_of(findings.size(), "finding"),
               findings.size() > kMostShown ? fmt::format(", of which these are the first {}", kMostShown) : "");
    return findings.empty() ? 0 : 1;
  }

 private:
  static constexpr size_t kMostShown = 200;

  std::string input_;
  ShapeOptions shape_;
  Compilation compilation_;
};

}  // namespace

std::unique_ptr<Command> make_check() { return std::make_unique<Check>(); }

}  // namespace warpsmith::cli
