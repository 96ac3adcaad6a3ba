// The Highway backend's entry header. Kernels are fetched by explicit instruction set, so the
// host program's own use of Highway is never disturbed.
#pragma once

#include "contract/shapes.h"
#include "turnpike/plan.h"

namespace turnpike::detail::hwy_kernels {

bool is_compiled(Isa isa);

// The rest need an instruction set that is compiled and that the CPU has.
VectorUnit vector_unit(Isa isa);

AnyKernelFn find(const MapShape& shape, Isa isa);
AnyKernelFn find(const ProductShape& shape, Isa isa);
AnyKernelFn find(const SequenceShape& shape, Isa isa);
AnyKernelFn find(const PoolBlockShape& shape, Isa isa);
AnyKernelFn find(const PoolPlanesShape& shape, Isa isa);
AnyKernelFn find(const PoolLineShape& shape, Isa isa);
AnyKernelFn find(const PoolRunningShape& shape, Isa isa);
AnyKernelFn find(const CopyShape& shape, Isa isa);
AnyKernelFn find(const RowShape& shape, Isa isa);
AnyKernelFn find(const ColumnShape& shape, Isa isa);
AnyKernelFn find(const SoftmaxShape& shape, Isa isa);
AnyKernelFn find(const LayerNormShape& shape, Isa isa);
AnyKernelFn find(const ViterbiShape& shape, Isa isa);
AnyKernelFn find(const SignalShape& shape, Isa isa);  // only in a build with models

}  // namespace turnpike::detail::hwy_kernels
