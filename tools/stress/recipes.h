// The pieces that programs are made of: PTX with blanks for the generator to fill.
//
//   <a|b|c>         one of these.  $1<a|b> also remembers the choice, and $1 repeats it
//   $[0..31]        a number in the range; $[0..60/4] goes in steps
//   $r $h $d        a register from the pool of live 32-, 16- or 64-bit values; $f $g $p likewise for .f32, .f64, .pred
//   $u              one that is the same in all the threads of a block
//   $R $H $D $F $G $U   the same, or a constant.  $P is a predicate that may be negated
//   $rA $rB         a pool register that stays the same through the recipe
//   $r1 $p2         a new register, private to the recipe.  $L1 is a new label
//   $K              a 32-bit constant, often an edge value
//   $?              nothing, or a guard
//   $m              the mask of the lanes that get here
//   $n $N           the suffix of the program's names; its threads in a block
//   $X              the end or next pass of some enclosing construct
//   $(test)         sets $p1 to something that differs between lanes
//   $(callee)       a function that may be called from here, between $(arguments) and $(results)
//   $(same) $(flat) nested statements, which all lanes that got here run; $(flat) ones have no branches
//   $(warp)         ... which whole warps run
//   $(r1)           ... which the lanes in mask $r1 run
//   $(wild)         ... which unknown lanes run, so they use no warp operations
//   $(open)         ... which may also jump to $L8 and $L9
//   $(pass-on)      makes each 32-bit pool register from the old value of its neighbour
//   $(cold)         the rest of the recipe goes after the function's end
//
// %in points to the input. %any is a generic pointer to 16 bytes of the thread's own. In kernels, %mine points to 32
// global bytes, %slot to 16 shared ones and `frame` is 64 local ones; %counters is the start of the output.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace warpsmith::stress {

// How much is known about the threads that reach a statement. Each implies those before it.
enum class Together : uint8_t { Unknown, Mask, Warp, Block };

struct Family {
  std::string_view name;
  int weight;
  Together needs = Together::Unknown;
  bool kernel_only = false;
  int trips = 0;  // how often it may run nested statements; 0 if it has no branches or calls
  std::span<const std::string_view> recipes;
};

std::span<const Family> families();
std::span<const std::string_view> tests();  // for $(test)

}  // namespace warpsmith::stress
