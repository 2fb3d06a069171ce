#include "instrument/sieve.h"

#include <utility>

#include "instrument/numbers.h"

namespace warpsmith::instrument {

namespace relation = ir::relation;

Value flags(Writer& w, Value value, ptx::Type type, Kind kind) {
  const Encoding encoding = *encoding_of(type);
  if (encoding.magnitude >= INT32_MAX) {
    const ir::Format format = type == ptx::Type::F64 ? ir::Format::F64 : ir::Format::F32;
    if (kind == Kind::Nan)
      return w.floating(Op::FCompare, {.format = format, .relation = relation::kUnordered}, value, value);
    return w.floating(Op::FCompare, {.format = format, .relation = relation::kEqual | relation::kUnordered},
                      w.floating(Op::FAbs, {format}, value), w.f.constant(w.type(value), encoding.infinity));
  }
  const uint64_t gap = encoding.magnitude - encoding.infinity + (kind == Kind::Nan ? 0 : 1);
  const Value carried =
      w.binary(Op::Add, w.binary(Op::And, value, encoding.magnitude * encoding.lanes), gap * encoding.lanes);
  return w.binary(Op::And, carried, (encoding.magnitude + 1) * encoding.lanes);
}

Value any_flag(Writer& w, Value flags) {
  return flags == Value::None || w.type(flags) == Type::Pred ? flags : w.differs(flags, 0);
}

void Sieve::add(Value value, ptx::Type type, Kind kind) {
  if (kind != Kind::Nan || type != ptx::Type::F32) {
    const Value own = flags(w_, value, type, kind);
    Value& all = w_.type(own) == Type::Pred ? found_ : narrow_;
    all = w_.either(all, own);
  } else if (waiting_ == Value::None) {
    waiting_ = value;
  } else {
    const Value other = std::exchange(waiting_, Value::None);
    found_ = w_.either(found_, w_.floating(Op::FCompare, {.relation = relation::kUnordered}, other, value));
  }
}

Value Sieve::any() {
  if (waiting_ != Value::None) add(waiting_, ptx::Type::F32, Kind::Nan);
  return w_.either(found_, any_flag(w_, narrow_));
}

}  // namespace warpsmith::instrument
