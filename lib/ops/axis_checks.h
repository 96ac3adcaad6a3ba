// What the axes of pooling and of convolution must both satisfy.
#pragma once

#include <string>

#include "runtime/validation.h"
#include "turnpike/types.h"

namespace turnpike::detail {

template <typename Axis>
void check_window_axis(const std::string& name, const Axis& axis, Padding padding) {
  check_dimension(name + ".size", axis.size, 1);
  check_dimension(name + ".kernel", axis.kernel, 1);
  check_dimension(name + ".stride", axis.stride, 1);
  check_dimension(name + ".dilation", axis.dilation, 1);
  check_dimension(name + ".pad_before", axis.pad_before);
  check_dimension(name + ".pad_after", axis.pad_after);
  require(padding == Padding::as_given || (axis.pad_before == 0 && axis.pad_after == 0),
          {std::string_view(name), ": got padding of ", axis.pad_before, " and ", axis.pad_after,
           ", expected none with \"same\" padding"});
}

}  // namespace turnpike::detail
