#include "graph/tensors/access.h"

#include <algorithm>
#include <limits>

namespace turnpike::detail::tensors {
namespace {

// Takes the inner `size` entries off an axis, and leaves the outer part.
std::optional<Axis> cut_off(Axis& axis, Index size) {
  if (axis.size % size != 0) return {};
  if (!axis.table) {
    const Axis inner = Axis::even(size, axis.stride);
    axis = Axis::even(axis.size / size, axis.stride * size);
    return inner;
  }
  if (size == axis.size) return std::exchange(axis, {});
  if (size == 1) return Axis{};
  const Indices& all = *axis.table;
  Indices outer;
  for (Index first = 0; first < axis.size; first += size) {
    outer.push_back(all[first]);
    for (Index i = 1; i < size; ++i) {
      if (all[first + i] != all[first] + all[i]) return {};
    }
  }
  const Axis inner = Axis::of({all.begin(), all.begin() + size});
  axis = Axis::of(std::move(outer));
  return inner;
}

// How many of the first entries are evenly spaced.
Index even_start(const Axis& axis) {
  Index count = axis.table ? 1 : axis.size;
  while (count < axis.size && axis.at(count) == count * axis.stride) ++count;
  return count;
}

std::vector<Loop> joined(std::vector<Loop> loops) {
  std::ranges::stable_sort(loops, {}, [](const Loop& loop) { return std::abs(loop.strides[0]); });
  std::vector<Loop> fewer;
  for (Loop& loop : loops) {
    const auto continues = [&](Index inner, Index outer) {
      return outer == inner * fewer.back().size;
    };
    if (!fewer.empty() && std::ranges::equal(fewer.back().strides, loop.strides, continues)) {
      fewer.back().size *= loop.size;
    } else {
      fewer.push_back(std::move(loop));
    }
  }
  return fewer;
}

}  // namespace

Axis Axis::of(Indices offsets) {
  Axis axis = {std::ssize(offsets), offsets.size() > 1 ? offsets[1] : 0};
  axis.table = std::make_shared<const Indices>(std::move(offsets));
  if (even_start(axis) == axis.size) axis.table = {};
  return axis;
}

bool Axis::operator==(const Axis& other) const {
  return size == other.size && stride == other.stride &&
         (table == other.table || (table && other.table && *table == *other.table));
}

Shape Access::shape() const {
  Shape sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

Access dense(int store, const Shape& shape, const Indices& order) {
  Access access = {store, 0, std::vector<Axis>(shape.size())};
  Index stride = 1;
  for (auto a = order.rbegin(); a != order.rend(); stride *= shape[*a++])
    access.axes[*a] = Axis::even(shape[*a], stride);
  return access;
}

Indices order_of(const Access& access) {
  Indices order = range(0, std::ssize(access.axes));
  // A table counts by its shortest step.
  std::ranges::stable_sort(order, std::greater(), [&](Index a) {
    const Axis& axis = access.axes[a];
    Index least = std::numeric_limits<Index>::max();
    for (Index i = 1; i < std::min<Index>(axis.size, axis.table ? kMaxLanes : 2); ++i) {
      if (axis.at(i) != 0) least = std::min(least, std::abs(axis.at(i)));
    }
    return least;
  });
  return order;
}

Access transposed(const Access& access, const Indices& order) {
  Access result = {access.store, access.offset};
  for (const Index a : order) result.axes.push_back(access.axes[a]);
  return result;
}

Access taken(Access access, const Take& take, Index count) {
  Axis& axis = access.axes[take.axis];
  const auto at = [&](Index i) { return axis.at(take.at(i)); };
  const Index start = at(0);
  access.offset += start;
  if (!axis.table && take.indices.empty()) {
    axis = Axis::even(count, axis.stride * take.step);
  } else {
    spend_on_table(count);
    Indices offsets(count);
    for (Index i = 0; i < count; ++i) offsets[i] = at(i) - start;
    axis = Axis::of(std::move(offsets));
  }
  return access;
}

Access sliced(const Access& access, Index axis, Index first, Index count) {
  return count == access.axes[axis].size ? access : taken(access, {axis, first}, count);
}

Access expanded(Access access, const Shape& shape) {
  access.axes.insert(access.axes.begin(), shape.size() - access.axes.size(), Axis{});
  for (std::size_t a = 0; a < shape.size(); ++a) access.axes[a].size = shape[a];
  return access;
}

Axis merged(std::span<const Axis> axes) {
  Axis all;
  for (const Axis& inner : axes) {
    if (inner.size == 1) continue;
    if (all.size == 1) {
      all = inner;
    } else if (!all.table && !inner.table && all.stride == inner.stride * inner.size) {
      all = {all.size * inner.size, inner.stride};
    } else {
      all = Axis::of(offsets_of({-1, 0, {all, inner}}));
    }
  }
  return all;
}

std::vector<std::pair<Index, Index>> group_ends(const Shape& a, const Shape& b) {
  std::vector<std::pair<Index, Index>> ends;
  Index i = 0;
  Index j = 0;
  while (i < std::ssize(a) || j < std::ssize(b)) {
    Index left = i < std::ssize(a) ? a[i++] : 1;
    Index right = j < std::ssize(b) ? b[j++] : 1;
    while (left != right) left < right ? left *= a[i++] : right *= b[j++];
    ends.emplace_back(i, j);
  }
  return ends;
}

std::optional<Access> reshaped(const Access& access, const Shape& shape) {
  Access result = {access.store, access.offset, std::vector<Axis>(shape.size())};
  std::pair<Index, Index> start = {0, 0};
  for (const auto& end : group_ends(access.shape(), shape)) {
    Axis group = merged({access.axes.begin() + start.first, access.axes.begin() + end.first});
    for (Index a = end.second; a-- > start.second;) {
      std::optional<Axis> inner = cut_off(group, shape[a]);
      if (!inner) return {};
      result.axes[a] = *std::move(inner);
    }
    start = end;
  }
  return result;
}

std::optional<std::vector<Loop>> loops_of(std::span<const Access> accesses, Index first,
                                          Index end) {
  std::vector<Loop> loops;
  std::vector<Axis> rest(accesses.size());
  for (Index a = end; a-- > first;) {
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = accesses[i].axes[a];
    while (rest[0].size > 1) {
      Loop loop = {rest[0].size, {}};
      for (const Axis& axis : rest) loop.size = std::min(loop.size, even_start(axis));
      for (Axis& axis : rest) {
        const std::optional<Axis> inner = cut_off(axis, loop.size);
        if (!inner) return {};
        loop.strides.push_back(inner->stride);
      }
      loops.push_back(std::move(loop));
    }
  }
  return joined(std::move(loops));
}

std::optional<std::vector<Loop>> loops_of(std::span<const Access> accesses) {
  return loops_of(accesses, 0, std::ssize(accesses[0].axes));
}

Indices offsets_of(const Access& access) {
  Indices offsets = {access.offset};
  for (const Axis& axis : access.axes) {
    if (axis.size == 1) continue;
    spend_on_table(std::ssize(offsets) * axis.size);
    Indices longer;
    longer.reserve(offsets.size() * axis.size);
    for (const Index outer : offsets) {
      for (Index i = 0; i < axis.size; ++i) longer.push_back(outer + axis.at(i));
    }
    offsets = std::move(longer);
  }
  return offsets;
}

// An offset is a number whose digits have these sizes. If the changes that the axes make to a digit
// never add up to a carry, they are independent of each other.
std::optional<std::vector<Span>> box_within(const Shape& sizes, const Access& access) {
  std::vector<Span> box(sizes.size());
  Index unit = 1;
  for (std::size_t d = sizes.size(); d-- > 0; unit *= sizes[d]) {
    const auto digit = [&](Index offset) -> Index {
      return static_cast<std::uint32_t>(offset) / static_cast<std::uint32_t>(unit) %
             static_cast<std::uint32_t>(sizes[d]);
    };
    const Index first = digit(access.offset);
    box[d] = {first, first + 1};
    for (const Axis& axis : access.axes) {
      Index least = first;
      Index most = first;
      // Even steps that leave the higher digits alone move this one in one direction.
      const Index period = unit * sizes[d];
      const bool ends_suffice =
          !axis.table &&
          (axis.stride % period == 0 ||
           access.offset / period == (access.offset + axis.at(axis.size - 1)) / period);
      for (Index i = ends_suffice ? axis.size - 1 : 1; i < axis.size && most - least + 1 < sizes[d];
           ++i) {
        const Index here = digit(access.offset + axis.at(i));
        least = std::min(least, here);
        most = std::max(most, here);
      }
      box[d] = {box[d].begin + least - first, box[d].end + most - first};
    }
    if (box[d].begin < 0 || box[d].end > sizes[d]) return {};
  }
  return box;
}

std::optional<Move> Move::of(const Access& from, const Access& to, Index count) {
  const Access both[] = {from, to};
  const auto loops = loops_of(both);
  if (!loops || from.offset != 0) return {};
  Move move;
  Index covered = 1;
  for (const Loop& loop : *loops) {
    if (loop.strides[0] != covered) return {};
    covered *= loop.size;
    move.sizes_.insert(move.sizes_.begin(), loop.size);
    move.strides_.insert(move.strides_.begin(), loop.strides[1]);
  }
  if (covered != count) return {};
  move.store_ = to.store;
  move.offset_ = to.offset;
  return move;
}

Index Move::place(Index offset) const {
  Index place = offset_;
  for (std::size_t d = sizes_.size(); d-- > 0; offset /= sizes_[d])
    place += offset % sizes_[d] * strides_[d];
  return place;
}

std::optional<Access> Move::follow(const Access& access) const {
  if (sizes_.size() > 1 && !box_within(sizes_, access)) return {};
  Access result = {store_, place(access.offset), access.axes};
  for (Axis& axis : result.axes) {
    if (axis.is_still()) continue;
    if (!axis.table && sizes_.size() == 1) {
      axis.stride *= strides_[0];
      continue;
    }
    spend_on_table(axis.size);
    Indices offsets(axis.size);
    for (Index i = 0; i < axis.size; ++i)
      offsets[i] = place(access.offset + axis.at(i)) - result.offset;
    axis = Axis::of(std::move(offsets));
  }
  return result;
}

}  // namespace turnpike::detail::tensors
