# What the examples, the tests and the benchmark share.
cpp20 = ['cpp_std=c++20']
support_dep = declare_dependency(include_directories: '..', dependencies: turnpike_dep)

# These need nlohmann JSON even where the library does not.
if not json_dep.found()
  json_dep = dependency('nlohmann_json', required: false, method: 'pkg-config', include_type: 'system')
endif
if not json_dep.found() and cpp.has_header(
  'nlohmann/json.hpp',
  required: extras['tests'].enabled() or extras['examples'].enabled() or extras['bench'].enabled(),
)
  json_dep = declare_dependency()
endif

model_dep = json_dep
if json_dep.found()
  model_dep = declare_dependency(
    link_with: static_library(
      'model',
      '../../examples/safetensors.cc',
      '../../examples/silero.cc',
      dependencies: [json_dep, turnpike_dep],
      override_options: cpp20,
    ),
    include_directories: '../../examples',
    dependencies: [json_dep, turnpike_dep],
  )
endif
