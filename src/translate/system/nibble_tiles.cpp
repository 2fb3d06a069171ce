// ldmatrix with .s8.s4, which widens each signed nibble to a byte.
#include "translate/system/system.h"

namespace warpsmith::translate {

void translate_nibble_tiles(Translator& t, const Statement& s) {
  constexpr uint32_t kRows = 8;
  const Value address = read_shared_address(t, s[1]);
  uint32_t first_lane = 0;
  for (const ptx::Operand& tile : t.elements(s[0])) {
    t.write(tile, t.expand("load_nibble_tile", {address, t.b32(first_lane)})[0]);
    first_lane += kRows;
  }
}

}  // namespace warpsmith::translate
