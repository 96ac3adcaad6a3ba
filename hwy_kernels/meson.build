# The kernels use Highway's headers only, so nothing of it is linked.
highway_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)

hwy_sources = files(
  'copy.cc',
  'dense.cc',
  'map.cc',
  'normalize.cc',
  'pool.cc',
  'pool_block.cc',
  'pool_scatter.cc',
  'recurrent.cc',
  'rows.cc',
  'targets.cc',
  'viterbi.cc',
)
