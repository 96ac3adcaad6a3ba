// The one packer: turns the caller's weights into a Matrix.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "contract/matrix.h"

namespace turnpike::detail {

// The weights of one output, along the depth. Null stands for padding.
struct Column {
  const float* values = nullptr;
  Index stride = 1;
  float bias = 0;
};

struct WeightSource {
  std::string_view name;  // for errors
  // What the weights are rounded to. A matrix may keep them as f32 all the same.
  WeightStorage precision;
  std::function<Column(Index output)> column;
  // If not empty, the weight at each depth lies this many strides along its column.
  std::span<const Index> places = {};
};

// Fills a matrix in zeroed memory. Its row k takes the weights at depth depths[k], and if it is
// folded those that follow too. In its last row, the first `skipped` of each fold stay 0.
void pack(const WeightSource& source, const Matrix& matrix, std::span<const Index> depths,
          int skipped, void* memory);

// The value that a weight has after it has been stored.
float as_stored(float weight, WeightStorage storage);

}  // namespace turnpike::detail
