// Writes one function's statements, by choosing recipes and filling in their blanks.
#pragma once

#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "stress/program.h"
#include "stress/recipes.h"

namespace warpsmith::stress {

// Uses only the engine's raw numbers, which the C++ standard fixes, so a seed means one program everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t below(uint64_t limit) { return engine_() % limit; }
  uint32_t between(uint32_t least, uint32_t most) { return least + static_cast<uint32_t>(below(most - least + 1)); }
  bool percent(uint64_t chance) { return below(100) < chance; }
  template <typename Array>
  const auto& pick(const Array& array) {
    return array[below(std::size(array))];
  }
  // Often small, or next to a power of two.
  uint64_t interesting(unsigned bits);

 private:
  std::mt19937_64 engine_;
};

// What a program's functions share.
struct Plan {
  Program program;
  Random random;
  std::vector<int> weights;          // for each of families(); 0 if it is left out
  std::vector<std::string> callees;  // the functions written so far
  uint32_t chaining = 0;             // how often in 100 a source is the last register written
  uint32_t constants = 0;            // ... and a constant, where one may be

  bool uses(std::string_view family) const;
};

class FunctionWriter {
 public:
  static constexpr std::string_view kKinds = "rhdfgpu";
  // The first few registers of a pool start out uniform, and only take values made from each other.
  static constexpr uint32_t kCalm = 2;

  FunctionWriter(Plan& plan, bool is_kernel, uint32_t pool_scale);

  uint32_t pool(char kind) const { return pool_[kKinds.find(kind)]; }
  void write(std::string_view recipe);
  void write_statements(int count);
  // The declarations, the statements, and then the cold ones.
  std::string finish() const;

 private:
  struct Context {
    Together together = Together::Unknown;
    std::string mask = "-1";
    std::vector<std::string> exits;
    int repeats = 1;
    int depth = 0;
    bool flat = false;
  };

  // The state of one use of a recipe.
  struct Filling {
    std::map<std::string, std::string, std::less<>> bound;
    int trips = 1;
    bool calm = false;
    size_t cold_from = std::string::npos;
  };

  bool allows(const Family& family) const;
  const Family& choose_family();
  void statement();
  void fill(std::string_view recipe, Filling& filling);
  void blank(std::string_view& rest, Filling& filling);
  void directive(std::string_view name, Filling& filling);
  void pass_on(Filling& filling);
  void nest(std::string_view kind, Filling& filling);
  std::string_view choose(std::string_view& rest);
  std::string number(std::string_view& rest);
  const std::string& named(std::string_view name, Filling& filling);
  std::string pool_register(char kind, const Filling& filling, bool is_written);
  std::string constant(char kind);
  void end_line();

  Plan& plan_;
  Random& random_;
  bool is_kernel_;
  std::array<uint32_t, kKinds.size()> pool_{}, declared_{};
  std::array<uint32_t, kKinds.size()> last_written_{}, just_written_{};  // before this line, and after it
  uint32_t labels_ = 0;
  int budget_ = 0;
  Context context_;
  std::string line_, text_, cold_;
};

}  // namespace warpsmith::stress
