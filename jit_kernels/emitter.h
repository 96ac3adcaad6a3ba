// One code generator for SSE4, AVX2 and AVX-512. Only the emitter's files name a vector instruction
// or an ABI register: emitter.cc has registers, constants and the call frame, emitter_math.cc the
// arithmetic, emitter_lanes.cc moves between lanes, and emitter_memory.cc loads and stores.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "contract/common.h"
#include "contract/isa.h"
#include "jit_kernels/assembler.h"
#include "jit_kernels/image.h"
#include "turnpike/plan.h"

namespace turnpike::detail::jit_kernels {

class Emitter;
using Address = Xbyak::RegExp;

// A byte offset as a displacement. Declines if it needs more than 32 bits.
std::size_t displacement(Index bytes);

// A vector in a register or in memory, or a comparison's mask. Copies share the register, which is
// free again when the last copy goes. An operation reuses the register of an operand that nobody
// else holds, and never clobbers any other.
class Vec {
 public:
  Vec() = default;
  Vec(const Vec& other);
  Vec(Vec&& other) noexcept;
  Vec& operator=(Vec other) noexcept;
  // Generators run once. This marks all that use vectors as cold, so they are compiled for size.
  TURNPIKE_COLD ~Vec();

  [[nodiscard]] Emitter& emitter() const { return *emitter_; }
  [[nodiscard]] bool empty() const { return emitter_ == nullptr; }

 private:
  friend class Emitter;
  static constexpr int kInMemory = -1;
  Vec(Emitter* emitter, int index, const Address& address = {});

  Emitter* emitter_ = nullptr;
  int index_ = kInMemory;  // vector registers, then mask registers
  Address address_;
};

// A general register, held until the end of its scope.
class Gp : public Xbyak::Reg64 {
 public:
  explicit Gp(Emitter& emitter);
  Gp(const Gp&) = delete;
  Gp& operator=(const Gp&) = delete;
  ~Gp();

 private:
  Emitter& emitter_;
};

enum class Op {
  add,
  sub,
  mul,
  div,
  min,
  max,
  bit_and,
  and_not,
  bit_or,
  bit_xor,
  add_int,
  times_power_of_two
};
enum class UnaryOp {
  sqrt,
  floor,
  round,
  shift_to_exponent,
  shift_to_high_half,
  shift_to_sign,
  int_to_float,
  fraction,
  exponent,
  mantissa
};
enum class Compare {
  equal,
  less,
  less_or_equal,
  not_less_or_equal,
  ordered,
  unordered,
  equal_int,
  greater_int
};

// Holds the code buffer, which has to exist before the assembler does.
struct CodeBuffer {
  // A kernel that needs more is declined.
  static constexpr std::size_t kCapacity = std::size_t{96} * 1024;
  std::uint8_t code_bytes[kCapacity];
};

class Emitter : private CodeBuffer, public Xbyak::CodeGenerator {
 public:
  explicit Emitter(Isa isa);

  // Wraps the code so far in a prologue and an epilogue that save what it used.
  Image finish();

  [[nodiscard]] const IsaFacts& facts() const { return facts_of(isa_); }
  [[nodiscard]] int max_lanes() const { return facts().lanes; }
  [[nodiscard]] int registers() const { return facts().registers; }
  [[nodiscard]] bool has_fma() const { return facts().has_fma; }
  // Op::times_power_of_two, and UnaryOp::fraction: what rounding to the nearest integer leaves.
  // Also UnaryOp::exponent, which is floor(log2 |x|), and UnaryOp::mantissa, which is x scaled by a
  // power of two into [3/4, 3/2), or NaN below 0.
  [[nodiscard]] bool has_exponent_ops() const { return facts().has_exponent_ops; }
  [[nodiscard]] int lanes() const { return lanes_; }
  // Operations from here on use the narrowest register that holds `count` floats.
  void fit_lanes(Index count);

  // A field of the kernel's Args.
  [[nodiscard]] Xbyak::Address arg(std::size_t offset) const { return qword[args_ + offset]; }
  [[nodiscard]] Address arg_address(std::size_t offset) const { return args_ + offset; }
  // Room on the stack, aligned to a cache line.
  Address reserve(Index bytes);

  // Emits body(i) for `count` items, `unroll` to a round of a loop; i counts within the round.
  // advance(n) moves the pointers by n items. Returns how many items they have not moved over.
  Index repeat(Index count, Index unroll, const std::function<void(Index)>& body,
               const std::function<void(Index)>& advance);
  // A loop over a run-time count of at least 1, which it uses up.
  void count_down(const Gp& count, const std::function<void()>& body);
  void add_bytes(const Gp& pointer, Index bytes);
  // pointer += index * floats, where the stride is an Args field.
  void add_floats(const Gp& pointer, const Xbyak::Operand& index, std::size_t stride_arg);

  Vec constant(float value);
  Vec constant_int(std::int32_t value);
  Vec constant_by_lane(const std::function<float(int)>& value);
  // Puts a table among the constants.
  Address constant_bytes(std::span<const std::byte> bytes);
  // Loads the constants that `body` uses into the registers that it leaves free, less `spare`.
  // The body is emitted once on trial and taken back, so it must not define a label.
  void pin_constants(const std::function<void()>& body, int spare = 0);
  // Does that for some more of the constants that the kernel has used so far.
  void pin_more_constants(int most);
  void unpin_constants() { pinned_.clear(); }
  // Calls `filler` after each arithmetic instruction, to weave other work into a chain of
  // latencies.
  void interleave(std::function<void()> filler) { filler_ = std::move(filler); }

  // What `body` takes, beyond the registers that are held now. It is emitted on trial, as above.
  struct Usage {
    int registers;
    int masks;
    Index bytes;
    int constants;  // of the whole kernel so far
  };
  Usage usage_of(const std::function<void()>& body);
  [[nodiscard]] int free_registers() const;
  static constexpr int kMasks = 7;
  // Emits strand(i) for each i below `count`, each with registers of its own, and then lets their
  // instructions take turns. Strands must be independent, define no label, and hold no general
  // register across arithmetic.
  void weave(int count, const std::function<void(int)>& strand);

  // A whole, aligned vector, read by the instruction that uses it.
  Vec aligned(const Address& address) { return {this, Vec::kInMemory, address}; }
  // `count` floats, at any alignment; other lanes are 0. No other byte is touched.
  Vec load(const Address& address, Index count);
  void store(const Address& address, Vec value, Index count);
  // A vector of 16-bit values: as they are, in the low half of each lane; or converted from f16.
  Vec load_halves(const Address& address);
  Vec load_f16(const Address& address);
  // `count` unsigned integers of 1, 4 or (stores only) 8 bytes, to and from 32-bit lanes.
  Vec load_ints(const Address& address, Index bytes_each, Index count);
  void store_ints(const Address& address, Vec value, Index bytes_each, Index count);
  // `count` neighbouring floats, a power of two, repeated over all lanes.
  Vec broadcast(const Address& address, int count = 1);
  void prefetch_to_l1(const Address& address) { prefetcht0(ptr[address]); }
  void prefetch_to_l2(const Address& address) { prefetcht1(ptr[address]); }

  Vec zero();
  void clear(const Vec& variable);
  // The value in a register that nobody else holds.
  Vec own(Vec value);
  Vec in_register(Vec value);
  // Writes to the variable's own register, for values that live across a loop or a branch.
  void assign(const Vec& variable, const Vec& value);

  // variable = change(variable), ending in the register that it began in. The caller holds the only
  // copy, so the change can work in place; it must make no other value that outlives it.
  void update(Vec& variable, const std::function<Vec(Vec)>& change);

  Vec binary(Op op, Vec a, Vec b);
  Vec unary(UnaryOp op, Vec a);
  Vec mul_add(Vec a, Vec b, Vec c, Op then = Op::add);  // or Op::sub
  Vec neg_mul_add(Vec a, Vec b, Vec c);                 // c - a * b
  // x times the float at `factor`, plus sum. AVX-512 needs no register for that float.
  Vec mul_add_scalar(const Vec& x, const Address& factor, Vec sum);
  Vec maximum(Vec a, Vec b);  // NaN if either is
  Vec compare(Compare how, Vec a, Vec b);
  Vec select(Vec mask, Vec yes, Vec no);
  // Moves lanes down by `distance`, half of a power of two, for horizontal reductions.
  Vec upper_lanes(Vec value, int distance);
  // Puts `count` floats, 4 or 8, into the lanes from `first` on, which is a multiple of that.
  Vec insert_lanes(Vec value, const Address& address, int first, int count);
  // Both take the lanes of `low` followed by those of `high`, at the widest width: from lane
  // `first` on, or every other one from lane `first` on.
  Vec shift_lanes(const Vec& low, const Vec& high, int first);
  Vec every_other_lane(const Vec& low, const Vec& high, int first);
  // The first (0) or second (1) vector of even[0], odd[0], even[1], odd[1], ...
  Vec interleave_lanes(const Vec& even, const Vec& odd, int half);

 private:
  friend class Vec;
  friend class Gp;
  static constexpr int kFirstMask = 32;

  enum class Fusion { add, sub, negated };
  Vec fused(Fusion how, Vec a, Vec b, Vec c);
  bool claim(int index);
  Vec allocate();
  Vec allocate_mask();
  [[nodiscard]] bool is_sole(const Vec& v) const;
  // A register for a result: an operand's, if nobody else holds it.
  Vec destination(const Vec& a, const Vec& b = {});
  [[nodiscard]] Xbyak::Xmm reg(const Vec& v, Index bytes = 0) const;
  [[nodiscard]] static Xbyak::Opmask mask_reg(const Vec& v) {
    return Xbyak::Opmask(v.index_ - kFirstMask + 1);
  }
  // Calls emit with the value as a register or a memory operand.
  template <typename Emit>
  void with_operand(const Vec& v, const Emit& emit) {
    if (v.index_ == Vec::kInMemory) return emit(ptr[v.address_]);
    emit(reg(v));
  }
  using Lanes = std::array<std::uint32_t, kMaxLanes>;
  Address pool_entry(const Lanes& lanes);
  Address pool_entry(std::uint32_t low, std::uint32_t high);
  Vec mask_logic(Op op, const Vec& a, const Vec& b);
  Vec byte_mask(Index bytes);
  Vec load_bytes(const Address& address, Index bytes);
  void store_bytes(const Address& address, Vec value, Index bytes);
  void move_piece(bool to_memory, const Xbyak::Xmm& x, const Address& address, Index offset,
                  Index bytes);
  void run_filler();
  void save_or_restore_vectors(bool save, Index offset);

  Isa isa_;
  int lanes_;
  Xbyak::Reg64 args_;
  Xbyak::Reg64 pool_;
  std::array<int, kFirstMask + kMasks> holders_ = {};
  int vectors_touched_ = 0;  // registers are handed out from 0 up
  // A bit for each vector or mask register: handed out lately, and not to be handed out.
  std::uint64_t claimed_ = 0;
  std::uint64_t barred_ = 0;
  unsigned gps_held_ = 0;
  unsigned gps_touched_ = 0;
  Index frame_bytes_ = 0;
  std::vector<Lanes> pool_entries_;
  std::map<std::uint32_t, Vec> pinned_;
  std::function<void()> filler_;
  bool in_filler_ = false;
};

}  // namespace turnpike::detail::jit_kernels
