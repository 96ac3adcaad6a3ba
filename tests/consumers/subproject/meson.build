project(
  'parent',
  'cpp',
  default_options: ['cpp_std=c++20', 'werror=true', 'warning_level=3', 'buildtype=debug'],
)

turnpike = dependency('turnpike')
test('consumer', executable('consumer', 'consumer.cc', dependencies: turnpike))

highway = dependency('libhwy', include_type: 'system')
own = executable(
  'own-highway',
  'own_highway.cc',
  cpp_args: '-DHWY_COMPILE_ONLY_SCALAR',
  dependencies: [turnpike, highway],
)
test('own highway', own)
