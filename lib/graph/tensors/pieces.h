// A tensor that need not be in memory yet: some *pieces*, each a box of it and the expression that
// gives the values there. A join only puts pieces side by side, and a view changes their leaves.
#pragma once

#include "graph/tensors/expression.h"

namespace turnpike::detail::tensors {

struct Piece {
  Indices start;
  Shape shape;  // which is that of each leaf too
  Expression expression;
};
// They cover the tensor, and do not overlap.
using Pieces = std::vector<Piece>;

Pieces whole(const Shape& shape, Expression expression);
inline Pieces whole(const Access& access) { return whole(access.shape(), Expression::of(access)); }

Pieces transposed(Pieces pieces, const Indices& order);
// A list of indices needs a single piece.
Pieces taken(const Pieces& pieces, const Take& take, Index count);
Pieces expanded(Pieces pieces, const Shape& from, const Shape& to);
// Nothing if some piece would not be a box, or some leaf has no such access.
std::optional<Pieces> reshaped(Pieces pieces, const Shape& from, const Shape& to);
// Adds pieces that start so much further along an axis.
void append(Pieces& pieces, const Pieces& more, Index axis, Index offset);

}  // namespace turnpike::detail::tensors
