// Registers, constants, loops and the call frame.
#include "jit_kernels/emitter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

namespace turnpike::detail::jit_kernels {
namespace {

using R = Xbyak::Operand;

// Registers that need no saving come first. The second argument, the pool pointer (r11) and the
// frame pointer are not on offer.
#ifdef _WIN32
constexpr int kArgsRegister = R::RDX;
constexpr std::array kGpOrder = {R::RAX, R::RCX, R::R8,  R::R9,  R::R10, R::RSI,
                                 R::RDI, R::RBX, R::R12, R::R13, R::R14, R::R15};
constexpr std::size_t kVolatileGps = 5;
constexpr int kFirstPreservedVector = 6;
#else
constexpr int kArgsRegister = R::RSI;
constexpr std::array kGpOrder = {R::RAX, R::RCX, R::RDX, R::RDI, R::R8,  R::R9,
                                 R::R10, R::RBX, R::R12, R::R13, R::R14, R::R15};
constexpr std::size_t kVolatileGps = 7;
constexpr int kFirstPreservedVector = 16;
#endif

// Less than a page, so that the frame cannot step over a stack guard.
constexpr Index kMaxFrameBytes = 3584;

// Before an indirect call, Clang's -fsanitize=function looks for a signature in front of the
// callee.
constexpr Index kBytesBeforeEntry = 8;

int free_gp(unsigned held) {
  for (const int index : kGpOrder) {
    if ((held >> index & 1U) == 0) return index;
  }
  throw Declined{"the kernel needs more general registers than there are"};
}

bool fits_32_bits(Index value) { return value == static_cast<std::int32_t>(value); }

}  // namespace

std::size_t displacement(Index bytes) {
  if (!fits_32_bits(bytes))
    throw Declined{"an offset of " + std::to_string(bytes) + " bytes needs more than 32 bits"};
  return static_cast<std::size_t>(bytes);
}

Vec::Vec(Emitter* emitter, int index, const Address& address)
    : emitter_(emitter), index_(index), address_(address) {
  if (index_ != kInMemory) ++emitter_->holders_[index_];
}
Vec::Vec(const Vec& other) : Vec(other.emitter_, other.index_, other.address_) {}
Vec::Vec(Vec&& other) noexcept
    : emitter_(std::exchange(other.emitter_, nullptr)),
      index_(std::exchange(other.index_, kInMemory)),
      address_(other.address_) {}
Vec& Vec::operator=(Vec other) noexcept {
  std::swap(emitter_, other.emitter_);
  std::swap(index_, other.index_);
  address_ = other.address_;
  return *this;
}
Vec::~Vec() {
  if (index_ != kInMemory) --emitter_->holders_[index_];
}

Gp::Gp(Emitter& emitter) : Xbyak::Reg64(free_gp(emitter.gps_held_)), emitter_(emitter) {
  emitter_.gps_held_ |= 1U << getIdx();
  emitter_.gps_touched_ |= 1U << getIdx();
}
Gp::~Gp() { emitter_.gps_held_ &= ~(1U << getIdx()); }

Emitter::Emitter(Isa isa)
    : Xbyak::CodeGenerator(kCapacity, code_bytes),
      isa_(isa),
      lanes_(max_lanes()),
      args_(kArgsRegister),
      pool_(R::R11) {
  setDefaultJmpNEAR(true);
}

void Emitter::fit_lanes(Index count) {
  lanes_ = max_lanes();
  while (lanes_ > 4 && count <= lanes_ / 2) lanes_ /= 2;
}

bool Emitter::claim(int index) {
  const std::uint64_t bit = std::uint64_t{1} << index;
  if (holders_[index] != 0 || (barred_ & bit) != 0) return false;
  claimed_ |= bit;
  return true;
}

int Emitter::free_registers() const {
  return static_cast<int>(std::count(holders_.begin(), holders_.begin() + registers(), 0));
}

Vec Emitter::allocate() {
  for (int index = 0; index < registers(); ++index) {
    if (!claim(index)) continue;
    vectors_touched_ = std::max(vectors_touched_, index + 1);
    return {this, index};
  }
  throw Declined{"the kernel needs more than " + std::to_string(registers()) + " vector registers"};
}

Vec Emitter::allocate_mask() {
  for (int index = kFirstMask; index < kFirstMask + kMasks; ++index) {
    if (claim(index)) return {this, index};
  }
  throw Declined{"the kernel needs more mask registers than there are"};
}

bool Emitter::is_sole(const Vec& v) const {
  return v.index_ != Vec::kInMemory && holders_[v.index_] == 1;
}

Vec Emitter::destination(const Vec& a, const Vec& b) {
  if (is_sole(a)) return a;
  return is_sole(b) ? b : allocate();
}

Xbyak::Xmm Emitter::reg(const Vec& v, Index bytes) const {
  if (bytes == 0) bytes = lanes_ * kFloatBytes;
  if (bytes > 32) return Xbyak::Xmm(v.index_, R::ZMM, 512);
  return bytes > 16 ? Xbyak::Xmm(v.index_, R::YMM, 256) : Xbyak::Xmm(v.index_);
}

Address Emitter::pool_entry(const Lanes& lanes) {
  const Index entry = std::ranges::find(pool_entries_, lanes) - pool_entries_.begin();
  if (entry == std::ssize(pool_entries_)) pool_entries_.push_back(lanes);
  return pool_ + displacement(entry * max_lanes() * kFloatBytes);
}

// The entry repeats 64 bits over the widest vector, so it serves any width.
Address Emitter::pool_entry(std::uint32_t low, std::uint32_t high) {
  Lanes lanes;
  for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = i % 2 == 0 ? low : high;
  return pool_entry(lanes);
}

Vec Emitter::constant_by_lane(const std::function<float(int)>& value) {
  Lanes lanes = {};
  for (int i = 0; i < max_lanes(); ++i) lanes[i] = std::bit_cast<std::uint32_t>(value(i));
  return aligned(pool_entry(lanes));
}

Address Emitter::constant_bytes(std::span<const std::byte> bytes) {
  const Index entry_bytes = max_lanes() * kFloatBytes;
  const Address start = pool_ + displacement(std::ssize(pool_entries_) * entry_bytes);
  for (Index done = 0; done < std::ssize(bytes); done += entry_bytes) {
    std::memcpy(pool_entries_.emplace_back().data(), &bytes[done],
                std::min(entry_bytes, std::ssize(bytes) - done));
  }
  return start;
}

Vec Emitter::constant(float value) { return constant_int(std::bit_cast<std::int32_t>(value)); }

Vec Emitter::constant_int(std::int32_t value) {
  const auto bits = static_cast<std::uint32_t>(value);
  const auto pinned = pinned_.find(bits);
  return pinned != pinned_.end() ? pinned->second : aligned(pool_entry(bits, bits));
}

void Emitter::pin_constants(const std::function<void()>& body, int spare) {
  const std::size_t start = getSize();
  body();
  setSize(start);
  fit_lanes(max_lanes());
  pin_more_constants(registers() - vectors_touched_ - spare);
}

void Emitter::pin_more_constants(int most) {
  for (const Lanes& entry : pool_entries_) {
    if (std::ranges::count(entry, entry[0]) == kMaxLanes && !pinned_.contains(entry[0]) &&
        most-- > 0)
      pinned_[entry[0]] = own(aligned(pool_entry(entry)));
  }
}

Emitter::Usage Emitter::usage_of(const std::function<void()>& body) {
  const std::size_t start = getSize();
  claimed_ = 0;
  body();
  const int masks = std::popcount(claimed_ >> kFirstMask);
  const Usage usage = {std::popcount(claimed_) - masks, masks,
                       static_cast<Index>(getSize() - start),
                       static_cast<int>(pool_entries_.size())};
  setSize(start);
  fit_lanes(max_lanes());
  return usage;
}

// No instruction depends on where it lies, so the bytes can be moved. A strand is cut after each
// arithmetic instruction.
void Emitter::weave(int count, const std::function<void(int)>& strand) {
  const std::size_t start = getSize();
  std::vector<std::vector<std::size_t>> cuts(count);
  std::size_t turns = 0;
  claimed_ = 0;
  // A strand may use up a value that it is given, and then has that register to itself too.
  const auto held = [&] {
    std::uint64_t bits = 0;
    for (int r = 0; r < registers(); ++r) bits |= std::uint64_t{holders_[r] != 0} << r;
    return bits;
  };
  const std::uint64_t given = held();
  for (int i = 0; i < count; ++i) {
    const auto cut = [this, &list = cuts[i]] { list.push_back(getSize()); };
    cut();
    interleave(cut);
    strand(i);
    cut();
    turns = std::max(turns, cuts[i].size());
    claimed_ &= ~given;
    barred_ = claimed_ | (given & ~held());
  }
  interleave(nullptr);
  barred_ = 0;
  const std::vector<std::uint8_t> apart(code_bytes + start, code_bytes + getSize());
  std::uint8_t* to = code_bytes + start;
  for (std::size_t turn = 1; turn < turns; ++turn) {
    for (const std::vector<std::size_t>& list : cuts) {
      if (turn < list.size())
        to = std::copy_n(apart.data() + (list[turn - 1] - start), list[turn] - list[turn - 1], to);
    }
  }
}

void Emitter::run_filler() {
  if (!filler_ || in_filler_) return;
  const int lanes = lanes_;
  in_filler_ = true;
  filler_();
  in_filler_ = false;
  lanes_ = lanes;
}

Address Emitter::reserve(Index bytes) {
  const Index offset = std::exchange(frame_bytes_, frame_bytes_ + round_up(bytes, kCacheLine));
  if (frame_bytes_ > kMaxFrameBytes) throw Declined{"the kernel needs too much stack"};
  return rsp + displacement(offset);
}

Index Emitter::repeat(Index count, Index unroll, const std::function<void(Index)>& body,
                      const std::function<void(Index)>& advance) {
  if (count >= 2 * unroll) {
    const Gp rounds(*this);
    mov(rounds, count / unroll);
    count_down(rounds, [&] {
      for (Index i = 0; i < unroll; ++i) body(i);
      advance(unroll);
    });
    count %= unroll;
  }
  for (Index i = 0; i < count; ++i) body(i);
  return count;
}

void Emitter::count_down(const Gp& count, const std::function<void()>& body) {
  Xbyak::Label top;
  L(top);
  body();
  dec(count);
  jnz(top);
}

void Emitter::add_bytes(const Gp& pointer, Index bytes) {
  if (bytes == 0) return;
  if (fits_32_bits(bytes)) return add(pointer, static_cast<std::uint32_t>(bytes));
  const Gp distance(*this);
  mov(distance, bytes);
  add(pointer, distance);
}

void Emitter::add_floats(const Gp& pointer, const Xbyak::Operand& index, std::size_t stride_arg) {
  const Gp floats(*this);
  mov(floats, index);
  imul(floats, arg(stride_arg));
  lea(pointer, ptr[pointer + floats * kFloatBytes]);
}

void Emitter::save_or_restore_vectors(bool save, Index offset) {
  for (int index = kFirstPreservedVector; index < std::min(vectors_touched_, 16);
       ++index, offset += 16) {
    const Xbyak::Address slot = ptr[rsp + displacement(offset)];
    if (save) {
      movaps(slot, Xbyak::Xmm(index));
    } else {
      movaps(Xbyak::Xmm(index), slot);
    }
  }
}

Image Emitter::finish() {
  std::vector<Xbyak::Reg64> saved;
  for (std::size_t i = kVolatileGps; i < kGpOrder.size(); ++i) {
    if ((gps_touched_ >> kGpOrder[i] & 1U) != 0) saved.emplace_back(kGpOrder[i]);
  }
  const Index saved_vectors = std::max(0, std::min(vectors_touched_, 16) - kFirstPreservedVector);
  const Index frame = frame_bytes_ + 16 * saved_vectors;

  if (isa_ != Isa::sse4) vzeroupper();
  save_or_restore_vectors(false, frame_bytes_);
  if (frame != 0) leave();
  for (auto r = saved.rbegin(); r != saved.rend(); ++r) pop(*r);
  ret();
  const auto body_size = static_cast<Index>(getSize());

  // The prologue is written last, when its contents are known, and then moved to the front.
  endbr64();  // where indirect branches are tracked, a call may land only on this
  for (const Xbyak::Reg64& r : saved) push(r);
  if (frame != 0) {
    push(rbp);
    mov(rbp, rsp);
    sub(rsp, static_cast<std::uint32_t>(frame));
    and_(rsp, static_cast<std::uint32_t>(-kCacheLine));
  }
  save_or_restore_vectors(true, frame_bytes_);
  const Index pool_distance = round_up(body_size, kCacheLine);
  if (!pool_entries_.empty()) lea(pool_, ptr[rip + static_cast<int>(pool_distance)]);
  const Index prologue_size = static_cast<Index>(getSize()) - body_size;

  const Index body = round_up(kBytesBeforeEntry + prologue_size, kCacheLine);
  constexpr std::uint8_t kTrap = 0xCC;
  Image image{std::vector<std::uint8_t>(body + pool_distance, kTrap),
              static_cast<std::size_t>(body - prologue_size),
              static_cast<std::size_t>(body + body_size)};
  std::copy_n(code_bytes + body_size, prologue_size, &image.bytes[image.entry]);
  std::copy_n(code_bytes, body_size, &image.bytes[body]);
  for (const Lanes& entry : pool_entries_) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(entry.data());
    image.bytes.insert(image.bytes.end(), bytes, bytes + max_lanes() * kFloatBytes);
  }
  return image;
}

}  // namespace turnpike::detail::jit_kernels
