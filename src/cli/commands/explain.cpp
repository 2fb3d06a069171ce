#include "inspect/explain.h"

#include <cstdio>

#include "cli/compilation.h"
#include "cli/shape_options.h"
#include "support/file.h"

namespace warpsmith::cli {
namespace {

class Explain : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("input", input_, "PTX, a .cu file, or - for the standard input");
    arguments.optional("-o,--output", output_, "The HTML page; without it, the report goes to the terminal");
    arguments.flag("--code", with_code_, "In the terminal, also list the SASS under its PTX and source");
    arguments.optional("-e,--entry", compilation_.options.entries, "Explain only this kernel; may be repeated");
    arguments.optional("--sources", folders_, "A folder in which to look for source files; may be repeated");
    shape_.declare(arguments);
    compilation_.declare(arguments);
  }

  int run() override {
    refuse_to_replace(input_, output_);
    const compiler::Options options = compilation_.chosen();
    const inspect::Shape shape = shape_.shape();
    const Source source = compilation_.ptx_from(input_);
    const size_t name = input_.rfind('/') + 1;
    folders_.push_back(input_.substr(0, name) + '.');
    const auto explanation = source.apply([&](std::string_view ptx) { return inspect::explain(ptx, options, shape); });
    if (output_.empty()) {
      write_file("-", inspect::to_text(explanation, with_code_, folders_));
    } else {
      write_file(output_, inspect::to_html(explanation, input_.substr(name), folders_));
    }
    return 0;
  }

 private:
  std::string input_;
  std::string output_;
  std::vector<std::string> folders_;
  bool with_code_ = false;
  ShapeOptions shape_;
  Compilation compilation_;
};

}  // namespace

std::unique_ptr<Command> make_explain() { return std::make_unique<Explain>(); }

}  // namespace warpsmith::cli
