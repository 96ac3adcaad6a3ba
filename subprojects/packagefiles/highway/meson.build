project('highway', 'cpp', version: '1.2.0', license: 'Apache-2.0')

# Turnpike needs the headers only. The library is built if a parent project links it.
hwy_lib = static_library(
  'hwy',
  'hwy/abort.cc',
  'hwy/aligned_allocator.cc',
  'hwy/per_target.cc',
  'hwy/print.cc',
  'hwy/targets.cc',
  cpp_args: '-DHWY_STATIC_DEFINE',
  override_options: ['werror=false', 'warning_level=0'],
  build_by_default: false,
)

hwy_dep = declare_dependency(
  link_with: hwy_lib,
  compile_args: '-DHWY_STATIC_DEFINE',
  include_directories: include_directories('.', is_system: true),
  variables: {'includedir': meson.current_source_dir()},
)
