#pragma once

namespace bench {

// Prints the FMA peak, and the size and read bandwidth of each level of memory, as JSON.
void print_machine_limits();

}  // namespace bench
