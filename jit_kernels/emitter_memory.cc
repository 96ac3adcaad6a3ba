// Loads and stores of whole and partial vectors, which touch no byte outside their range.
#include <algorithm>
#include <bit>
#include <utility>

#include "jit_kernels/emitter.h"

namespace turnpike::detail::jit_kernels {
namespace {

constexpr Index kXmmBytes = 16;

bool is_whole_register(Index bytes) { return bytes == 16 || bytes == 32 || bytes == 64; }

// The widest piece that an insert or an extract can move next.
Index next_piece(Index bytes_left) { return bytes_left >= 8 ? 8 : bytes_left >= 4 ? 4 : 1; }

}  // namespace

Vec Emitter::byte_mask(Index bytes) {
  const std::uint64_t bits = (std::uint64_t{1} << bytes) - 1;
  Vec mask = allocate_mask();
  kmovq(mask_reg(mask),
        ptr[pool_entry(static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32))]);
  return mask;
}

void Emitter::move_piece(bool to_memory, const Xbyak::Xmm& x, const Address& address, Index offset,
                         Index bytes) {
  const bool sse = isa_ == Isa::sse4;
  const Xbyak::Address at = ptr[address + displacement(offset)];
  const auto position = static_cast<std::uint8_t>(offset / bytes);
  if (bytes == 8) {
    if (to_memory) return sse ? movq(at, x) : vmovq(at, x);
    sse ? movq(x, at) : vmovq(x, at);
  } else if (bytes == 4) {
    if (to_memory) return sse ? pextrd(at, x, position) : vpextrd(at, x, position);
    if (offset == 0) return sse ? movss(x, at) : vmovss(x, at);
    sse ? pinsrd(x, at, position) : vpinsrd(x, x, at, position);
  } else {
    if (to_memory) return sse ? pextrb(at, x, position) : vpextrb(at, x, position);
    sse ? pinsrb(x, at, position) : vpinsrb(x, x, at, position);
  }
}

Vec Emitter::load_bytes(const Address& address, Index bytes) {
  Vec result = bytes < 4 ? zero() : allocate();
  const Xbyak::Xmm r = reg(result, bytes);
  if (is_whole_register(bytes)) {
    isa_ == Isa::sse4 ? movups(r, ptr[address]) : vmovups(r, ptr[address]);
  } else if (isa_ == Isa::avx512 && bytes != 4 && bytes != 8) {
    vmovdqu8(r | mask_reg(byte_mask(bytes)) | T_z, ptr[address]);
  } else if (bytes > kXmmBytes) {
    const Vec upper = load_bytes(address + kXmmBytes, bytes - kXmmBytes);
    vmovups(reg(result, kXmmBytes), ptr[address]);
    vinsertf128(Xbyak::Ymm(result.index_), Xbyak::Ymm(result.index_), reg(upper, kXmmBytes), 1);
  } else {
    for (Index done = 0; done < bytes; done += next_piece(bytes - done)) {
      move_piece(false, r, address, done, next_piece(bytes - done));
    }
  }
  return result;
}

void Emitter::store_bytes(const Address& address, Vec value, Index bytes) {
  value = in_register(std::move(value));
  const Xbyak::Xmm r = reg(value, bytes);
  if (is_whole_register(bytes)) {
    isa_ == Isa::sse4 ? movups(ptr[address], r) : vmovups(ptr[address], r);
  } else if (isa_ == Isa::avx512 && bytes != 4 && bytes != 8) {
    vmovdqu8(ptr[address] | mask_reg(byte_mask(bytes)), r);
  } else if (bytes > kXmmBytes) {
    vmovups(ptr[address], reg(value, kXmmBytes));
    store_bytes(address + kXmmBytes, upper_lanes(std::move(value), 4), bytes - kXmmBytes);
  } else {
    for (Index done = 0; done < bytes; done += next_piece(bytes - done)) {
      move_piece(true, r, address, done, next_piece(bytes - done));
    }
  }
}

Vec Emitter::load(const Address& address, Index count) {
  return load_bytes(address, count * kFloatBytes);
}

void Emitter::store(const Address& address, Vec value, Index count) {
  store_bytes(address, std::move(value), count * kFloatBytes);
}

Vec Emitter::broadcast(const Address& address, int count) {
  if (count == lanes_) return load(address, count);
  Vec result = allocate();
  const Xbyak::Xmm r = reg(result);
  const Xbyak::Ymm wide = lanes_ == 16 ? Xbyak::Zmm(result.index_) : Xbyak::Ymm(result.index_);
  if (count == 1 && isa_ == Isa::sse4) {
    movss(r, ptr[address]);
    shufps(r, r, 0);
  } else if (count == 1) {
    vbroadcastss(r, ptr[address]);
  } else if (count == 2) {
    isa_ == Isa::sse4 ? movddup(r, ptr[address]) : vbroadcastsd(wide, ptr[address]);
  } else if (count == 4) {
    isa_ == Isa::avx512 ? vbroadcastf32x4(wide, ptr[address]) : vbroadcastf128(wide, ptr[address]);
  } else {
    vbroadcastf32x8(Xbyak::Zmm(result.index_), ptr[address]);
  }
  return result;
}

Vec Emitter::load_halves(const Address& address) {
  Vec result = allocate();
  isa_ == Isa::sse4 ? pmovzxwd(reg(result), ptr[address]) : vpmovzxwd(reg(result), ptr[address]);
  return result;
}

Vec Emitter::load_f16(const Address& address) {
  if (!facts().widens_f16)
    throw Declined{"f16 weights need the F16C instructions, which come with avx2"};
  Vec result = allocate();
  vcvtph2ps(reg(result), ptr[address]);
  return result;
}

Vec Emitter::load_ints(const Address& address, Index bytes_each, Index count) {
  if (bytes_each == 4) return load(address, count);
  const Vec bytes = count == lanes_ ? aligned(address) : load_bytes(address, count);
  Vec result = destination(bytes);
  const auto widen = [&](const Xbyak::Operand& from) {
    isa_ == Isa::sse4 ? pmovzxbd(reg(result), from) : vpmovzxbd(reg(result), from);
  };
  count == lanes_ ? widen(ptr[address]) : widen(reg(bytes, kXmmBytes));
  return result;
}

void Emitter::store_ints(const Address& address, Vec value, Index bytes_each, Index count) {
  const bool sse = isa_ == Isa::sse4;
  if (bytes_each == 4) return store(address, std::move(value), count);
  value = own(std::move(value));
  const Xbyak::Xmm low = reg(value, kXmmBytes);
  if (bytes_each == 1) {
    if (isa_ == Isa::avx512) {
      vpmovdb(low, reg(value));
    } else {
      const Vec upper = lanes_ == 8 ? upper_lanes(value, 4) : value;
      sse ? packusdw(low, low) : vpackusdw(low, low, reg(upper, kXmmBytes));
      sse ? packuswb(low, low) : vpackuswb(low, low, low);
    }
    return store_bytes(address, std::move(value), count);
  }
  const int half = lanes_ / 2;
  for (Index done = 0; done < count; done += half) {
    if (done != 0) value = upper_lanes(std::move(value), half);
    const Vec wide = allocate();
    const Xbyak::Xmm from = reg(value, half * kFloatBytes);
    sse ? pmovzxdq(reg(wide), from) : vpmovzxdq(reg(wide), from);
    store_bytes(address + displacement(done * 8), wide, std::min<Index>(half, count - done) * 8);
  }
}

}  // namespace turnpike::detail::jit_kernels
