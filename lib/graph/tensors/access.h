// Where the values of a tensor lie. The value at (i, j) is at
//
//   offset + axes[0].at(i) + axes[1].at(j)
//
// of a store. Since an axis can be a table of offsets, a slice, a transposition, a broadcast, a
// gather at constant indices, the windows of a convolution and nearly every reshape change only the
// access, and move nothing.
#pragma once

#include <span>

#include "contract/window.h"
#include "graph/tensors/graph.h"

namespace turnpike::detail::tensors {

struct Axis {
  Index size = 1;
  Index stride = 0;  // at(1), and 0 if the size is 1
  // Only if the offsets are not evenly spaced. The first is 0.
  std::shared_ptr<const Indices> table = {};

  // The first offset is 0.
  static Axis of(Indices offsets);
  static Axis even(Index size, Index stride) { return {size, size == 1 ? 0 : stride}; }
  [[nodiscard]] Index at(Index i) const { return table ? (*table)[i] : i * stride; }
  [[nodiscard]] bool is_still() const { return stride == 0 && !table; }
  [[nodiscard]] bool is_adjacent() const { return size == 1 || (stride == 1 && !table); }
  bool operator==(const Axis& other) const;
};

struct Access {
  int store = -1;
  Index offset = 0;
  std::vector<Axis> axes = {};

  bool operator==(const Access&) const = default;
  [[nodiscard]] Shape shape() const;
};

// An *order* lists axes from the outermost in memory to the innermost. This has no gaps.
Access dense(int store, const Shape& shape, const Indices& order);
// Axes that do not move come first.
Indices order_of(const Access& access);

Access transposed(const Access& access, const Indices& order);
Access taken(Access access, const Take& take, Index count);
Access sliced(const Access& access, Index axis, Index first, Index count);
// The access is broadcast to the shape.
Access expanded(Access access, const Shape& shape);
// The axes, outermost first, as one.
Axis merged(std::span<const Axis> axes);
// Nothing if some table cannot be cut into the new axes.
std::optional<Access> reshaped(const Access& access, const Shape& shape);
// Two shapes of one count fall into groups of axes with equal counts. These are where they end.
std::vector<std::pair<Index, Index>> group_ends(const Shape& a, const Shape& b);

// A loop that moves several accesses on by a stride each.
struct Loop {
  Index size;
  Indices strides;
};
// The fewest loops that walk the axes from `first` up to `end` of accesses of one shape, by rising
// stride of the first access. Nothing if a table follows no such pattern.
std::optional<std::vector<Loop>> loops_of(std::span<const Access> accesses, Index first, Index end);
std::optional<std::vector<Loop>> loops_of(std::span<const Access> accesses);
// The offset of each value, in row-major order.
Indices offsets_of(const Access& access);

// What an access reaches of a row-major block of these sizes, along each. Nothing if its axes do
// not keep to them.
std::optional<std::vector<Span>> box_within(const Shape& sizes, const Access& access);

// A *move* takes each value of one store to a place of its own in another.
class Move {
 public:
  // `from` and `to` have one shape. Nothing unless `from` visits each of `count` values once.
  static std::optional<Move> of(const Access& from, const Access& to, Index count);
  // The access that finds the same values after the move, if there is one.
  [[nodiscard]] std::optional<Access> follow(const Access& access) const;

 private:
  [[nodiscard]] Index place(Index offset) const;

  Shape sizes_;  // of the first store, as the move walks it
  Indices strides_;
  int store_ = -1;
  Index offset_ = 0;
};

}  // namespace turnpike::detail::tensors
