// Attributes as words, such as `global`, `bytes=4` and `read_only`. Private to this folder.
//
// Each kind of record is described once, as calls to an AttributeCodec. A codec that writes gives each value back as it
// was, and one that reads gives what the text says.
#pragma once

#include <span>
#include <string>

#include "ir/ir.h"

namespace warpsmith::ir {

class AttributeCodec {
 public:
  struct Range {
    int64_t usual, least, most;
  };
  enum class Spelt : uint8_t {
    Bare,     // `global`: the operation declares the key
    Keyed,    // `from=f32`
    AsFlags,  // `butterfly`: the operation declares each word that it takes
  };

  // With no operation, every attribute is allowed.
  explicit AttributeCodec(const Op* op = nullptr) : op_(op) {}
  virtual ~AttributeCodec() = default;

  // The usual value, which for a choice is the one whose word is empty, is never written.
  virtual bool flag(std::string_view word, bool value) = 0;
  virtual int64_t number(std::string_view key, int64_t value, Range range) = 0;
  // `words` has one for each value, with a bar after it.
  virtual unsigned choice(std::string_view key, Spelt spelt, std::string_view words, unsigned value) = 0;
  virtual Shape shape(Shape value) = 0;

 protected:
  bool allows(std::string_view word) const { return op_ == nullptr || takes_attribute(*op_, word); }

 private:
  const Op* op_;
};

Attributes transcribe(AttributeCodec& codec, Attributes attributes);
// For a core operation. It leaves out a special register and a function of the kernel, which are written as operands.
uint32_t transcribe(AttributeCodec& codec, Op op, uint32_t attribute);
void transcribe(AttributeCodec& codec, Function& f);
void transcribe(AttributeCodec& codec, Block& block);

class AttributeWriter final : public AttributeCodec {
 public:
  using AttributeCodec::AttributeCodec;

  bool flag(std::string_view word, bool value) override;
  int64_t number(std::string_view key, int64_t value, Range range) override;
  unsigned choice(std::string_view key, Spelt spelt, std::string_view words, unsigned value) override;
  Shape shape(Shape value) override;

  // In angle brackets, or nothing.
  std::string text() const { return words_.empty() ? "" : '<' + words_ + '>'; }

  std::string stray;  // an attribute that is out of range, or that the operation does not declare

 private:
  void add(bool is_allowed, const std::string& word);

  std::string words_;
};

class AttributeReader final : public AttributeCodec {
 public:
  AttributeReader(const Op* op, std::vector<std::string_view> words) : AttributeCodec(op), left(std::move(words)) {}

  bool flag(std::string_view word, bool value) override;
  int64_t number(std::string_view key, int64_t value, Range range) override;
  unsigned choice(std::string_view key, Spelt spelt, std::string_view words, unsigned value) override;
  Shape shape(Shape value) override;

  std::vector<std::string_view> left;  // the words that nothing has taken
};

// As in `%tid.x` and `%pm3`.
std::string name_of(SpecialId id);
std::span<const SpecialId> all_specials();

constexpr std::string_view name_of(Type type) {
  return type == Type::Pred ? "pred" : type == Type::B32 ? "b32" : type == Type::B64 ? "b64" : "void";
}

}  // namespace warpsmith::ir
