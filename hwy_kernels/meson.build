# The kernels use Highway's headers only, so nothing of it is linked.
highway_dep = dependency('libhwy', version: '>=1.0.3', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)

hwy_sources = files(
  'dense.cc',
  'map.cc',
  'recurrent.cc',
  'targets.cc',
)
