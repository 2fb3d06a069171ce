#include "emulator/races/shadow.h"

#include <algorithm>

namespace warpsmith::emulator::races {

// It grows unless a quarter comes free, so that the next call is some way off.
void Sector::make_room() {
  Record* const records = data();
  uint32_t kept = 0;
  for (const Record& record : std::span(records, count_)) {
    records[kept] = record;
    kept += uint32_t{record.bytes != 0};
  }
  count_ = kept;
  if (4 * count_ <= 3 * capacity_) return;
  capacity_ = 2 * capacity_ + 1;
  auto larger = std::make_unique_for_overwrite<Record[]>(capacity_);
  std::copy_n(records, count_, larger.get());
  more_ = std::move(larger);
}

void SharedShadow::start(uint32_t blocks, uint32_t block_bytes) {
  block_sectors_ = (block_bytes + kSectorBytes - 1) / kSectorBytes;
  entries_.resize(size_t{blocks} * block_sectors_);
  for (Entry& entry : entries_) {
    entry.sector.clear();
    entry.written = 0;
  }
}

GlobalShadow::Table::~Table() {
  for (const std::atomic<Page*>& page : pages) delete page.load();
}

GlobalShadow::Page& GlobalShadow::Cursor::page_at(uint64_t address) {
  const uint64_t index = address / kPageBytes / kTablePages;  // never 0: no buffer lies so low
  auto& [remembered, pages] = tables_[hash_of(index) % kRemembered];
  if (remembered != index) {
    const std::lock_guard lock(shadow_.mutex_);
    std::unique_ptr<Table>& table = shadow_.tables_[index];
    if (!table) table = std::make_unique<Table>();
    remembered = index;
    pages = table->pages.data();
  }
  std::atomic<Page*>& slot = pages[address / kPageBytes % kTablePages];
  Page* page = slot.load(std::memory_order_acquire);
  if (page != nullptr) return *page;
  auto made = std::make_unique_for_overwrite<Page>();
  return slot.compare_exchange_strong(page, made.get()) ? *made.release() : *page;
}

}  // namespace warpsmith::emulator::races
