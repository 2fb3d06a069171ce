#include "jit/choice.h"

#include "support/error.h"
#include "support/names.h"

namespace warpsmith::jit {

Choice::Pattern::Pattern(const std::string& text) {
  if (const int code = regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB)) {
    char cause[200];
    regerror(code, &compiled_, cause, sizeof cause);
    fail("'{}' is no regular expression: {}", text, cause);
  }
}

bool Choice::Pattern::found_in(const std::string& kernel) const {
  const auto matches = [this](const char* name) { return regexec(&compiled_, name, 0, nullptr, 0) == 0; };
  return matches(kernel.c_str()) || matches(demangled(kernel).c_str());
}

Choice::Choice(const Settings& settings) {
  if (!settings.only.empty()) only_.emplace(settings.only);
  if (!settings.skip.empty()) skip_.emplace(settings.skip);
}

bool Choice::is_ours(std::string_view kernel) const {
  return (!only_ || only_->found_in(std::string(kernel))) && !(skip_ && skip_->found_in(std::string(kernel)));
}

}  // namespace warpsmith::jit
