// Reads the directives. Instructions and labels go to the Body of the function that they are in.
#include <bit>
#include <cstring>
#include <unordered_set>

#include "assembly/body.h"
#include "support/text.h"

namespace warpsmith::assembly {
namespace {

using cubin::Function;
using cubin::Linkage;

constexpr uint64_t kMaxDataBytes = uint64_t{1} << 30;  // of first contents, in all
constexpr uint32_t kMaxOffset = (1U << 28) - 1;

template <typename T>
const Property<T>* find_property(std::span<const Property<T>> properties, std::string_view name) {
  const auto found =
      std::find_if(properties.begin(), properties.end(), [&](const auto& each) { return each.name == name; });
  return found == properties.end() ? nullptr : &*found;
}

Linkage read_linkage(Statement& line, Linkage otherwise) {
  return line.key("linkage") ? static_cast<Linkage>(line.choice(kLinkages, 2)) : otherwise;
}

cubin::Relocation read_relocation(Statement& line, uint32_t offset) {
  const auto type = static_cast<cubin::RelocationType>(line.choice(kRelocations, UINT32_MAX));
  return {offset, type, line.name()};
}

uint32_t read_required(Statement& line, std::string_view key, uint32_t limit) {
  if (!line.key(key)) fail(line.here(), "expected {}=", key);
  return line.number32(limit);
}

// The offset that `disasm` puts in a comment before an instruction.
std::optional<uint32_t> commented_offset(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with("/*")) return std::nullopt;
  const auto offset = parse_number<uint32_t>(line.substr(2, line.find("*/") - 2), 16);
  return offset <= kMaxOffset ? offset : std::nullopt;
}

class Assembler {
 public:
  explicit Assembler(const Options& options) : options_(options) {}

  cubin::Module read(std::string_view original) && {
    const std::string blanked = without_comments(original);
    std::string_view text = blanked;
    for (uint32_t number = 1; !text.empty(); ++number) {
      const std::string_view content = take_line(text);
      Statement line(content, number);
      if (version_ == kFirstFormatVersion && body_ && !line.done()) {
        const auto old = commented_offset(original.substr(content.data() - blanked.data(), content.size()));
        if (old) body_->note_old_offset(*old, line.here());
      }
      statement(line);
    }
    if (version_ == 0) fail({1, 1}, "SASS text starts with `.sass 1` or `.sass {}`", kFormatVersion);
    close_function();
    resolve_foreign_entries();
    for (const auto& [at, end] : constant_ends_) {
      if (end > module_.bank3.bytes.size()) fail(at, "this constant lies outside bank 3");
    }
    if (module_.files.empty() && !options_.path.empty()) {
      module_.files = {options_.path};
      for (size_t i = 0; i < own_lines_.size(); ++i) module_.functions[i].lines = std::move(own_lines_[i]);
    }
    return std::move(module_);
  }

 private:
  Function& function() { return module_.functions.back(); }
  Body& body(Location at) {
    if (!body_) fail(at, "this must be inside a .kernel or .function");
    return *body_;
  }

  void statement(Statement& line) {
    if (line.done()) return;
    if (version_ == 0) return version(line);
    while (const std::optional<Token> label = line.label()) body(label->at).define(std::string(label->text), label->at);
    if (line.at_directive()) {
      const Token name = line.word();
      if (!data_directive(name, line)) {
        close_data();
        if (!module_directive(name, line) && !property(name, line) && !annotation(name, line)) {
          fail(name.at, "unknown directive `{}`", name.text);
        }
      }
    } else if (!line.done()) {
      close_data();
      body(line.here()).add_instruction(line);
    }
    line.end();
  }

  void version(Statement& line) {
    if (!line.flag(".sass")) fail(line.here(), "SASS text starts with `.sass 1` or `.sass {}`", kFormatVersion);
    const Location at = line.here();
    version_ = line.number32();
    if (version_ < kFirstFormatVersion || version_ > kFormatVersion) {
      fail(at, "this text has format {}, but this Warpsmith reads formats 1 to {}", version_, kFormatVersion);
    }
    line.end();
  }

  std::string new_symbol(Statement& line) {
    const Location at = line.here();
    std::string name = line.name();
    if (name.empty()) fail(at, "a name cannot be empty");
    if (!symbols_.insert(name).second) fail(at, "`{}` is already defined", name);
    return name;
  }

  void image(cubin::ImageKind kind, Statement& line) {
    cubin::ImageReference& image = module_.images.emplace_back(cubin::ImageReference{new_symbol(line), kind});
    if (kind != cubin::ImageKind::Sampler) return;
    if (line.key("modes")) image.modes = line.number32();
    if (line.key("unnormalised")) image.unnormalised = line.number32();
  }

  bool module_directive(const Token& name, Statement& line) {
    if (name.text == ".target") {
      if (body_) fail(name.at, ".target must come before the code");
      const Token word = line.word();
      module_.target = target::find(word.text);
      if (module_.target == nullptr) fail(word.at, "the target must be {}", target::list_names());
    } else if (name.text == ".cubin_format") {
      module_.format = static_cast<cubin::FileFormat>(line.choice(kFormats, 0));
      if (module_.format == cubin::FileFormat{}) fail(name.at, "the format must be 12 or 13");
    } else if (name.text == ".sass") {
      fail(name.at, "a second module starts here, and a cubin holds one: choose it with `disasm --kernel`");
    } else if (name.text == ".relocatable") {
      module_.relocatable = true;
    } else if (name.text == ".file") {
      if (line.number32() != module_.files.size()) fail(name.at, "the next file's number is {}", module_.files.size());
      module_.files.push_back(line.name());
    } else if (name.text == ".independent_samplers") {
      module_.independent_samplers = true;
    } else if (const Name* kind = std::ranges::find(kImages, name.text, &Name::text); kind != std::end(kImages)) {
      image(static_cast<cubin::ImageKind>(kind->value), line);
    } else if (name.text == ".constant") {
      constant(name, line);
    } else if (name.text == ".global") {
      global(line);
    } else if (name.text == ".bank") {
      bank(line);
    } else if (name.text == ".kernel" || name.text == ".function") {
      open_function(name, line);
    } else {
      return false;
    }
    return true;
  }

  void constant(const Token& name, Statement& line) {
    const cubin::Symbol symbol{new_symbol(line), read_linkage(line, Linkage::Local),
                               read_required(line, "offset", cubin::kBankBytes),
                               read_required(line, "size", cubin::kBankBytes)};
    constant_ends_.emplace_back(name.at, symbol.offset + symbol.size);
    module_.constants.push_back(symbol);
  }

  void global(Statement& line) {
    cubin::Global& variable = module_.globals.emplace_back();
    variable.name = new_symbol(line);
    variable.linkage = read_linkage(line, Linkage::Local);
    const Location at = line.here();
    variable.alignment = line.key("align") ? line.number32() : 16;
    if (!std::has_single_bit(variable.alignment)) fail(at, "an alignment must be a power of two");
    if (!line.key("size")) fail(line.here(), "expected size=");
    variable.size = line.number(uint64_t{1} << 48);
    variable.managed = line.flag("managed");
    data_ = &variable.initial;
    data_limit_ = variable.size;
  }

  void bank(Statement& line) {
    const Location at = line.here();
    const uint32_t number = line.number32();
    if (number < 2 || number > 4) fail(at, "only banks 2, 3 and 4 hold data");
    if (number == 2) body(at);
    data_ = number == 2 ? &function().bank2 : number == 3 ? &module_.bank3 : &module_.bank4;
    data_limit_ = cubin::kBankBytes;
  }

  void grow(uint64_t count, uint64_t value, Location at) {
    const size_t start = data_->bytes.size();
    if (start + count > data_limit_) fail(at, "there is room for only {} bytes here", data_limit_);
    if ((data_bytes_ += count) > kMaxDataBytes) fail(at, "a module holds at most {} bytes of data", kMaxDataBytes);
    data_->bytes.resize(start + count);
    for (size_t i = start; value != 0; value >>= 8) data_->bytes[i++] = static_cast<uint8_t>(value);
  }

  void words(Statement& line) {
    while (!line.done()) {
      const Location at = line.here();
      std::string owner;
      const std::optional<Token> label = line.reference(&owner);
      if (label && (!body_ || data_ != &function().bank2)) fail(at, "only bank 2 can hold labels");
      if (label && owner.empty()) body_->add_table_entry(*label, data_->bytes.size());
      if (!owner.empty())
        foreign_entries_.push_back({*label, owner, module_.functions.size() - 1, data_->bytes.size()});
      grow(4, label ? 0 : line.number32(), at);
    }
  }

  void data_relocation(const Token& name, Statement& line) {
    cubin::Relocation relocation = read_relocation(line, static_cast<uint32_t>(data_->bytes.size()));
    if (!line.done()) relocation.addend = line.signed_number();
    relocated_end_ = std::max(relocated_end_, size_t{relocation.offset} + cubin::piece_of(relocation.type).bytes);
    relocated_at_ = name.at;
    data_->relocations.push_back(std::move(relocation));
  }

  bool data_directive(const Token& name, Statement& line) {
    const bool stores = name.text == ".byte" || name.text == ".word" || name.text == ".zero";
    if (stores && data_ == nullptr) fail(name.at, "data must follow a .global or a .bank");
    if (name.text == ".relocation" && data_ != nullptr) {
      data_relocation(name, line);
      return true;
    }
    if (name.text == ".zero") grow(line.number(kMaxDataBytes), 0, name.at);
    if (name.text == ".word") words(line);
    while (name.text == ".byte" && !line.done()) grow(1, line.number(0xff), name.at);
    return stores;
  }

  void close_data() {
    if (data_ != nullptr && relocated_end_ > data_->bytes.size()) {
      fail(relocated_at_, "the bytes that this relocation fills must follow it");
    }
    data_ = nullptr;
    relocated_end_ = 0;
  }

  void open_function(const Token& name, Statement& line) {
    close_function();
    module_.functions.push_back({.name = new_symbol(line),
                                 .linkage = read_linkage(line, Linkage::Visible),
                                 .is_kernel = name.text == ".kernel"});
    body_.emplace(function(), name.at, *module_.target);
    body_->define(function().name, name.at);
  }

  void close_function() {
    close_data();
    if (!body_) return;
    own_lines_.push_back(body_->finish(options_));
    labels_[function().name] = body_->take_labels();
    body_.reset();
  }

  void resolve_foreign_entries() {
    for (const auto& [label, owner, holder, position] : foreign_entries_) {
      const Labels& labels = labels_[owner];
      const auto place = labels.find(std::string(label.text));
      if (place == labels.end()) fail(label.at, "`{}` has no label `{}`", owner, label.text);
      std::memcpy(&module_.functions[holder].bank2.bytes[position], &place->second, sizeof place->second);
    }
  }

  // A directive about the whole function.
  bool property(const Token& name, Statement& line) {
    const auto current = [&]() -> Function& {
      body(name.at);
      return function();
    };
    if (const auto* number = find_property<uint32_t>(kNumbers, name.text)) {
      current().*number->member = line.number32(number->limit);
    } else if (const auto* shape = find_property<std::optional<cubin::Dim3>>(kShapes, name.text)) {
      current().*
          shape->member = {line.number32(), line.done() ? 1 : line.number32(), line.done() ? 1 : line.number32()};
    } else if (const auto* setting = find_property<bool>(kSwitches, name.text)) {
      current().*setting->member = true;
    } else if (name.text == ".param") {
      parameter(current(), line);
    } else if (name.text == ".handle") {
      const uint32_t offset = line.number32(cubin::kBankBytes - 4);
      current().image_handles.push_back(read_relocation(line, offset));
    } else if (name.text == ".attribute") {
      cubin::Attribute& attribute = current().other_attributes.emplace_back();
      attribute.id = line.number(0xff);
      attribute.format = line.number(4);
      while (!line.done()) attribute.value.push_back(line.number(0xff));
    } else {
      return false;
    }
    return true;
  }

  // Without an offset it follows the one before, aligned to the largest power of two, up to 8, that divides its size.
  void parameter(Function& function, Statement& line) {
    const Location at = line.here();
    const bool placed = line.key("offset");
    const uint32_t most = module_.target->max_parameter_bytes;
    cubin::Parameter next{placed ? line.number32(most) : 0, read_required(line, "size", most)};
    if (!placed) next.offset = align_up(function.parameter_bytes(), 1U << std::countr_zero(next.size | 8));
    if (line.key("space")) next.space = static_cast<cubin::PointerSpace>(line.choice(kSpaces, 15));
    if (line.key("log2_align")) next.pointee_alignment_log2 = line.number(0xff);
    if (line.key("image")) next.image = new_symbol(line);
    if (!next.image.empty()) next.offset = function.parameter_bytes();
    if (next.offset < function.parameter_bytes()) fail(at, "this parameter overlaps the one before");
    if (next.offset + next.size > most) fail(at, "parameters hold at most {} bytes", most);
    function.parameters.push_back(next);
  }

  // A directive about the next instruction.
  bool annotation(const Token& name, Statement& line) {
    const auto offset = [&] {
      body(name.at).needs_instruction(name.at);
      return body_->offset();
    };
    if (name.text == ".loc") {
      const cubin::LineRow row{offset(), line.number32(), line.number32()};
      if (row.file >= module_.files.size()) fail(name.at, "no .file has the number {}", row.file);
      function().lines.push_back(row);
    } else if (name.text == ".subroutine") {
      const cubin::Symbol symbol{new_symbol(line), read_linkage(line, Linkage::Local), offset()};
      body_->define(symbol.name, name.at);
      function().subroutines.push_back(symbol);
      if (line.key("address")) body_->set_address(line.number32(kMaxOffset), name.at);
    } else if (name.text == ".pinned") {
      offset();
      body_->pin(line.number32(kMaxOffset), name.at);
    } else if (name.text == ".mark") {
      const cubin::Mark mark{
          offset(), static_cast<uint8_t>(line.number(0xff)), {line.number32(), line.number32(), line.number32()}};
      function().marks.push_back(mark);
    } else if (name.text == ".targets") {
      const cubin::IndirectBranch branch{offset()};
      function().indirect_branches.push_back(branch);
      while (const std::optional<Token> label = line.reference()) body_->add_branch_target(*label);
    } else if (name.text == ".relocation") {
      const cubin::Relocation relocation = read_relocation(line, offset());
      function().relocations.push_back(relocation);
      if (const std::optional<Token> label = line.reference()) body_->add_addend(*label);
      if (!line.done()) function().relocations.back().addend = line.signed_number();
    } else {
      return false;
    }
    return true;
  }

  // A word of one function's bank 2 that is a place in another.
  struct ForeignEntry {
    Token label;
    std::string owner;
    size_t holder;
    size_t position;
  };

  const Options& options_;
  cubin::Module module_;
  uint32_t version_ = 0;
  std::unordered_set<std::string> symbols_;
  std::vector<std::pair<Location, uint32_t>> constant_ends_;
  std::optional<Body> body_;
  std::vector<std::vector<cubin::LineRow>> own_lines_;  // by function
  std::unordered_map<std::string, Labels> labels_;      // by function
  std::vector<ForeignEntry> foreign_entries_;

  cubin::Data* data_ = nullptr;  // what .byte, .word and .zero add to
  uint64_t data_limit_ = 0;
  uint64_t data_bytes_ = 0;
  size_t relocated_end_ = 0;
  Location relocated_at_;
};

}  // namespace

cubin::Module assemble(std::string_view text, const Options& options) { return Assembler(options).read(text); }

}  // namespace warpsmith::assembly
