# The benchmark is built for the machine that builds it, and only on request: see bench/compare.
if meson.is_cross_build() and not extras['bench'].enabled()
  subdir_done()
endif

# The sweep needs only the library. Its yardstick is scalar code, whatever the compiler could do.
executable(
  'pool-sweep',
  'plain_pool.cc',
  'pool_sweep.cc',
  cpp_args: cpp.get_supported_arguments('-fno-tree-vectorize', '-fno-slp-vectorize'),
  dependencies: support_dep,
  override_options: cpp20 + ['optimization=2'],
  include_directories: '..',
  implicit_include_directories: false,
  build_by_default: false,
)

foreach name, sources : model_dep.found() ? {
  'endurance': files('endurance.cc', 'memory.cc', 'network_case.cc'),
  'load-growth': files('load_growth.cc'),
} : {}
  executable(
    name,
    sources,
    dependencies: [support_dep, model_dep],
    override_options: cpp20 + ['optimization=2'],
    include_directories: '..',
    implicit_include_directories: false,
    build_by_default: false,
  )
endforeach

benchmark_dep = dependency(
  'benchmark',
  required: extras['bench'],
  allow_fallback: extras['bench'].enabled(),
  include_type: 'system',
)
openmp_dep = dependency('openmp', required: extras['bench'])
if not benchmark_dep.found() or not openmp_dep.found() or not model_dep.found()
  subdir_done()
endif

native_args = meson.is_cross_build() ? [] : cpp.get_supported_arguments('-march=native')
native_sources = files('machine.cc')
bench_sources = files(
  'contest.cc',
  'contestants.cc',
  'formulas.cc',
  'loading.cc',
  'main.cc',
  'memory.cc',
  'network_case.cc',
  'players.cc',
  'problem.cc',
  'problem_conv.cc',
  'problem_model.cc',
  'problem_rows.cc',
  'referee.cc',
  'spec.cc',
  'timing.cc',
  'turnpike_calls.cc',
)

prefix = get_option('bench_peers')
if prefix == ''
  peers_dep = declare_dependency()
  bench_sources += files('peers/none.cc')
else
  peers_dep = declare_dependency(
    compile_args: [
      '-isystem' + prefix / 'include',
      '-isystem' + prefix / 'include/eigen3',
      '-isystem' + prefix / 'include/onnxruntime/core/session',
    ],
    link_args: [
      prefix / 'lib/libdnnl.so',
      prefix / 'lib/libonnxruntime.so',
      '-Wl,--disable-new-dtags,--allow-shlib-undefined,-rpath,' + prefix / 'lib',
    ],
  )
  bench_sources += files(
    'peers/all.cc',
    'peers/onednn.cc',
    'peers/onednn_conv.cc',
    'peers/onednn_rows.cc',
    'peers/onnx_session.cc',
    'peers/onnxruntime.cc',
    'peers/onnxruntime_conv.cc',
    'peers/onnxruntime_rows.cc',
  )
  native_sources += files(
    'peers/eigen.cc',
    'peers/eigen_fixed.cc',
    'peers/eigen_formula.cc',
    'peers/eigen_matmul.cc',
    'peers/eigen_pool.cc',
    'peers/eigen_product.cc',
    'peers/eigen_recurrent.cc',
    'peers/eigen_rows.cc',
  )
endif

# This folder stays off the include path, where the script would hide the header <compare>.
native_lib = static_library(
  'native',
  native_sources,
  # GCC 12 sees uninitialised values in its own AVX-512 header.
  cpp_args: native_args + ['-DNDEBUG', '-ffp-contract=fast'] + cpp.get_supported_arguments(
    '-Wno-maybe-uninitialized',
    '-Wno-uninitialized',
  ),
  dependencies: [support_dep, peers_dep],
  override_options: cpp20 + ['optimization=3'],
  include_directories: '..',
  implicit_include_directories: false,
  build_by_default: false,
)
executable(
  'turnpike-bench',
  bench_sources,
  link_with: native_lib,
  dependencies: [support_dep, model_dep, peers_dep, benchmark_dep, openmp_dep, dependency('dl')],
  override_options: cpp20 + ['optimization=2'],
  include_directories: '..',
  implicit_include_directories: false,
  build_by_default: false,
)
