// Small files to take apart. Between them they have every key that a player reads, and no other.
#pragma once

#include "reference/json.h"

namespace test {

reference::Json small_wavenet();  // with a condition, both forms of layer array, and a final head
reference::Json small_slimmable_wavenet();
reference::Json small_lstm();
reference::Json small_convnet();
reference::Json small_linear();
reference::Json small_container();
reference::Json small_rtneural();
reference::Json small_guitarml();

}  // namespace test
