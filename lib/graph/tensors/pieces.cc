#include "graph/tensors/pieces.h"

#include <algorithm>

namespace turnpike::detail::tensors {
namespace {

// Which of the indices first, first + step, ... lie in a span.
Span hits(const Take& take, Index count, Span span) {
  const auto within = [&](Index distance, Index step) {
    return std::min(count, ceil_div(std::max<Index>(distance, 0), step));
  };
  if (take.step > 0)
    return {within(span.begin - take.first, take.step), within(span.end - take.first, take.step)};
  if (take.step < 0) {
    return {within(take.first + 1 - span.end, -take.step),
            within(take.first + 1 - span.begin, -take.step)};
  }
  return {0, take.first >= span.begin && take.first < span.end ? count : 0};
}

// The piece's part of a group of axes, if that is one stretch when they are taken as one.
std::optional<Span> flattened(const Piece& piece, const Shape& shape, Span axes) {
  Index first = 0;
  Index count = 1;
  for (Index a = axes.begin; a < axes.end; ++a) {
    if (count > 1 && piece.shape[a] != shape[a]) return {};
    first = first * shape[a] + piece.start[a];
    count *= piece.shape[a];
  }
  return Span{first, first + count};
}

// The reverse. Returns whether the stretch is a box.
bool unflatten(Span stretch, const Shape& shape, Span axes, Piece& piece) {
  Index first = stretch.begin;
  Index count = stretch.size();
  for (Index a = axes.end; a-- > axes.begin; first /= shape[a]) {
    piece.start[a] = first % shape[a];
    piece.shape[a] = std::min(count, shape[a]);
    if (piece.start[a] + piece.shape[a] > shape[a] || count % piece.shape[a] != 0) return false;
    count /= piece.shape[a];
  }
  return true;
}

}  // namespace

Pieces whole(const Shape& shape, Expression expression) {
  return {{Indices(shape.size()), shape, std::move(expression)}};
}

Pieces transposed(Pieces pieces, const Indices& order) {
  for (Piece& piece : pieces) {
    const Indices start = piece.start;
    const Shape shape = piece.shape;
    for (std::size_t a = 0; a < order.size(); ++a) {
      piece.start[a] = start[order[a]];
      piece.shape[a] = shape[order[a]];
    }
    for (Access& leaf : piece.expression.leaves) leaf = transposed(leaf, order);
  }
  return pieces;
}

Pieces taken(const Pieces& pieces, const Take& take, Index count) {
  Pieces kept;
  const Index a = take.axis;
  for (const Piece& piece : pieces) {
    const Span span = take.indices.empty()
                          ? hits(take, count, {piece.start[a], piece.start[a] + piece.shape[a]})
                          : Span{0, count};
    if (span.size() <= 0) continue;
    const Take own = {a, take.first + span.begin * take.step - piece.start[a], take.step};
    Piece& part = kept.emplace_back(piece);
    part.start[a] = span.begin;
    part.shape[a] = span.size();
    for (Access& leaf : part.expression.leaves)
      leaf = taken(leaf, take.indices.empty() ? own : take, span.size());
  }
  return kept;
}

Pieces expanded(Pieces pieces, const Shape& from, const Shape& to) {
  const std::size_t added = to.size() - from.size();
  for (Piece& piece : pieces) {
    piece.start.insert(piece.start.begin(), added, 0);
    piece.shape.insert(piece.shape.begin(), added, 1);
    for (std::size_t a = 0; a < to.size(); ++a) {
      if (a < added || from[a - added] == 1) piece.shape[a] = to[a];
    }
    for (Access& leaf : piece.expression.leaves) leaf = expanded(leaf, piece.shape);
  }
  return pieces;
}

std::optional<Pieces> reshaped(Pieces pieces, const Shape& from, const Shape& to) {
  const auto ends = group_ends(from, to);
  for (Piece& piece : pieces) {
    Piece next = {Indices(to.size()), to, std::move(piece.expression)};
    std::pair<Index, Index> start = {0, 0};
    for (const auto& end : ends) {
      const std::optional<Span> stretch = flattened(piece, from, {start.first, end.first});
      if (!stretch || !unflatten(*stretch, to, {start.second, end.second}, next)) return {};
      start = end;
    }
    for (Access& leaf : next.expression.leaves) {
      std::optional<Access> access = reshaped(leaf, next.shape);
      if (!access) return {};
      leaf = *std::move(access);
    }
    piece = std::move(next);
  }
  return pieces;
}

void append(Pieces& pieces, const Pieces& more, Index axis, Index offset) {
  for (const Piece& piece : more) pieces.emplace_back(piece).start[axis] += offset;
}

}  // namespace turnpike::detail::tensors
