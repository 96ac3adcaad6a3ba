// How much memory this process holds. Each gives 0 where the system does not tell.
#pragma once

namespace bench {

double heap_bytes();
// The whole pages that hold generated code.
double code_bytes();

}  // namespace bench
