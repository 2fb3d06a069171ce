// Runs the PTX front end alone, for comparing it with ptxas.
//
//   ptx-probe FILE...         prints "ok" or the error for each file
//   ptx-probe --stdin         does the same for texts that end with a zero byte
//   ptx-probe --forms N       prints up to N instructions for each row of the table of forms
#include <iostream>
#include <string>
#include <vector>

#include "ptx/parse.h"
#include "ptx/samples.h"
#include "support/file.h"

namespace {

bool print_verdict(const std::string& text) {
  try {
    warpsmith::ptx::parse(text);
    std::cout << "ok\n";
    return true;
  } catch (const warpsmith::Error& error) {
    std::cout << error.location.line << ':' << error.location.column << ": " << error.what() << '\n';
    return false;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  bool all_valid = true;
  if (arguments.size() == 2 && arguments[0] == "--forms") {
    for (const std::string& line : warpsmith::ptx::sample_instructions(std::stoul(arguments[1]))) {
      std::cout << line << '\n';
    }
  } else if (arguments.size() == 1 && arguments[0] == "--stdin") {
    for (std::string text; std::getline(std::cin, text, '\0');) print_verdict(text);
  } else {
    for (const std::string& path : arguments) all_valid &= print_verdict(warpsmith::read_file(path));
  }
  return all_valid ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
