doctest_dep = dependency('doctest', required: false, allow_fallback: false, method: 'pkg-config')
if not doctest_dep.found()
  # Most packages of doctest have no pkg-config file.
  if cpp.has_header('doctest/doctest.h')
    doctest_dep = declare_dependency()
  else
    doctest_dep = dependency('doctest', required: extras['tests'], allow_fallback: true)
  endif
endif
if not doctest_dep.found() or not model_dep.found()
  warning('The tests need doctest and nlohmann JSON, so they are not built.')
  subdir_done()
endif

# Tests spend their time in the library; a light optimisation builds them much faster.
test_options = cpp20 + ['optimization=1']
test_deps = [support_dep, doctest_dep, dependency('threads')]

python = import('python').find_installation()
sanitized = get_option('b_sanitize') not in ['none', '']
# The CPU that a cross file emulates, and so the instruction set that must run.
test_env = {'TURNPIKE_TEST_EXPECT_ISA': meson.get_external_property('expected_isa', '')}
# Under an emulator or a sanitizer, the full tests of models would take minutes.
less_work = {}
if sanitized or meson.is_cross_build()
  less_work = {
    'TURNPIKE_TEST_MODEL_SEEDS': sanitized ? '2' : '1',
    'TURNPIKE_TEST_MODEL_FRAMES': '150',
    'TURNPIKE_TEST_MODEL_CALLS': '3',
  }
endif
test_env += less_work

test_deps += declare_dependency(
  link_with: static_library(
    'support',
    'main.cc',
    'models/small_models.cc',
    'networks/random/choices.cc',
    'networks/random/formulas.cc',
    'networks/random/layers.cc',
    'networks/random/moves.cc',
    'networks/random/network.cc',
    'networks/random/rows.cc',
    'networks/random/sketch.cc',
    'networks/small_networks.cc',
    'reference/json.cc',
    has_models ? ['models/random_model.cc', 'reference/audio_model.cc'] : [],
    'support/every_op.cc',
    'support/guarded.cc',
    dependencies: [test_deps, model_dep],
    override_options: test_options,
  ),
)

suites = {
  'ops': [
    'accuracy',
    'adaptive_pool',
    'bags',
    'cells',
    'conv',
    'crf',
    'dense',
    'elementwise',
    'formula',
    'functions',
    'matmul',
    'narrow',
    'pool',
    'recurrent',
    'reductions',
    'rows',
    'streaming_conv',
    'sums',
    'training',
  ],
  'runtime': ['float_mode', 'runtime', 'threads'],
}
model_suites = ['model_files', 'model_refusals', 'model_streams', 'random_models']
suites += {'models': has_models ? model_suites : []}
onnx_suites = ['onnx_files', 'onnx_operators', 'onnx_refusals', 'onnx_signal']
suites += {'networks': has_models ? onnx_suites : []}
if not has_models
  test('models', python, args: ['-c', 'print("skipped: this build has no models"); exit(77)'])
endif
unit_sources = []
foreach folder, names : suites
  foreach name : names
    unit_sources += folder / name + '_test.cc'
  endforeach
endforeach
unit_tests = executable('unit-tests', unit_sources, dependencies: test_deps, override_options: test_options)
foreach name : suites['ops'] + suites['runtime'] + suites['models'] + suites['networks']
  test(name, unit_tests, args: '--test-suite=' + name, env: test_env, timeout: 1200)
endforeach

if has_models
  network_tests = executable(
    'network-tests',
    'networks/descriptors_test.cc',
    'networks/runs_test.cc',
    dependencies: test_deps,
    override_options: test_options,
  )
  foreach name : ['network_descriptors', 'network_runs']
    test(name, network_tests, args: '--test-suite=' + name, env: test_env, timeout: 1200)
  endforeach
endif

# The test of the networks' passes runs cases too.
case_options = cpp20 + ['optimization=0']
case_lib = static_library(
  'cases',
  'cases/case.cc',
  'cases/network_cases.cc',
  dependencies: [support_dep, model_dep],
  override_options: case_options,
)
check_cases = executable(
  'check-cases',
  'cases/attributes.cc',
  'cases/cell_cases.cc',
  'cases/check_cases.cc',
  'cases/conv_cases.cc',
  'cases/dense_cases.cc',
  'cases/elementwise_cases.cc',
  'cases/formula_cases.cc',
  'cases/model_cases.cc',
  'cases/pool_cases.cc',
  'cases/recurrent_cases.cc',
  'cases/rows_cases.cc',
  'cases/training_cases.cc',
  'support/guarded.cc',
  link_with: case_lib,
  dependencies: [support_dep, model_dep],
  override_options: case_options + ['unity=on', 'unity_size=100'],
)
vad_test = executable('vad-test', 'vad_test.cc', dependencies: [support_dep, model_dep], override_options: test_options)

# The conformance data is no part of the project. It lies beside the checkout, if anywhere.
data = meson.project_source_root() / '..' / 'shared'
data_tests = {'cases': check_cases, 'vad': vad_test}
foreach kind : ['audio', 'exported', 'operators', 'refusals', 'trained']
  data_tests += {'models' / kind: check_cases}
endforeach
foreach folder, program : data_tests
  if fs.is_dir(data / folder)
    test(folder, program, args: data / folder, env: less_work, timeout: 1200)
  else
    test(folder, python, args: ['-c', 'print("skipped: no conformance data"); exit(77)'])
  endif
endforeach

onnx_files = custom_target(
  input: 'onnx_files.py',
  output: ['accumulator.onnx', 'lookup.onnx', 'many.onnx', 'gains.onnx'],
  command: [python, '@INPUT@', '@OUTDIR@'],
  build_by_default: true,
)

add_languages('c', native: false)
c_api_test = executable(
  'c-api-test',
  'c_api_test.c',
  dependencies: [turnpike_dep, cpp.find_library('m', required: false)],
  override_options: 'c_std=c99',
)
test('c api', c_api_test)
subdir('c_api')
test('layers', python, args: [files('layers_test.py'), meson.project_source_root()])

foreach name, source : {
  'readme': ['../README.md', 'first'],
  'guide': ['../docs/importing.md', 'all'],
  'player': ['../docs/audio-models.md', 'first'],
  'stream': ['../docs/networks.md', 'all'],
}
  code = custom_target(
    input: source[0],
    output: name + '.cc',
    command: [python, files('extract_code.py'), '@INPUT@', '@OUTPUT@', source[1]],
  )
  set_variable(
    name + '_program',
    executable(name, code, dependencies: turnpike_dep, override_options: test_options),
  )
endforeach
clipper = files('../examples/models/clipper.nam')
if has_models
  test('readme', readme_program, workdir: meson.project_source_root())
  test('audio models page', player_program, args: clipper)
  test('networks page', stream_program, args: onnx_files[3])
endif
subdir('oracle')

# These call what the library does not export.
library_objects = turnpike_lib.extract_all_objects(recursive: true)
core_test = executable(
  'core-test',
  'runtime/core_test.cc',
  objects: library_objects,
  include_directories: internal_includes,
  dependencies: test_deps,
  override_options: test_options,
)
test('core', core_test, env: test_env, timeout: 1200)

if has_models
  passes_test = executable(
    'passes-test',
    'models/passes_test.cc',
    objects: library_objects,
    include_directories: internal_includes,
    dependencies: [test_deps, model_dep],
    override_options: test_options,
  )
  audio_cases = data / 'models/audio'
  has_cases = fs.is_dir(audio_cases) and not sanitized and not meson.is_cross_build()
  passes_env = test_env + (has_cases ? {'TURNPIKE_TEST_CASES': audio_cases} : {})
  test('passes', passes_test, env: passes_env, timeout: 1200)

  network_passes_test = executable(
    'network-passes-test',
    'networks/passes_test.cc',
    'networks/random_networks_test.cc',
    objects: library_objects,
    include_directories: internal_includes,
    link_with: case_lib,
    dependencies: [test_deps, model_dep],
    override_options: test_options,
  )
  has_cases = fs.is_dir(data / 'models/operators') and not sanitized and not meson.is_cross_build()
  passes_env = test_env + (has_cases ? {'TURNPIKE_TEST_CASES': data / 'models'} : {})
  passes_env += {'TURNPIKE_TEST_ORACLE': solved / 'cases/networks'}
  foreach name : ['network_passes', 'random_networks']
    test(name, network_passes_test, args: '--test-suite=' + name, env: passes_env, timeout: 1200)
  endforeach
endif

if xbyak_dep.found() and cpp.get_argument_syntax() == 'gcc'
  abi_test = executable(
    'abi-test',
    'runtime/abi_test.cc',
    objects: library_objects,
    include_directories: internal_includes,
    override_options: test_options,
  )
  test('abi', abi_test)
endif

# The rest need a real Linux kernel, or start programs themselves.
if meson.is_cross_build() or host_machine.system() != 'linux'
  subdir_done()
endif

if is_variable('vad')
  test('programs', python, args: [files('programs_test.py'), vad, check_cases], timeout: 300)
  test('demo', demo, timeout: 300)
  test('amp', amp, args: clipper)
  if has_models
    examples_args = [files('network_examples_test.py'), vad, denoise, data, get_variable('turnpike_command', [])]
    test('network examples', python, args: examples_args, timeout: 300)
  endif
endif
if is_variable('turnpike_command')
  test('command', python, args: [files('command_test.py'), turnpike_command, clipper], timeout: 300)
  network_args = [files('network_command_test.py'), turnpike_command, clipper, data / 'models/trained']
  test('network command', python, args: network_args, timeout: 300)
else
  test('command', python, args: ['-c', 'print("skipped: the command is not built"); exit(77)'])
endif

promise_tests = executable(
  'promise-tests',
  'promises/concurrency_test.cc',
  'promises/huge_test.cc',
  get_option('b_sanitize') == 'thread' ? [] : [
    'promises/limits_test.cc',
    'promises/resources_test.cc',
    'support/capped_new.cc',
  ],
  cpp_args: '-DTURNPIKE_SANITIZED=' + sanitized.to_string(),
  dependencies: test_deps,
  override_options: test_options,
)
foreach name : ['concurrency', 'limits', 'resources']
  test(name, promise_tests, args: '--test-suite=' + name, timeout: 1200)
endforeach
test('huge', promise_tests, args: '--test-suite=huge', suite: 'huge', timeout: 1200)
add_test_setup('everyday', exclude_suites: 'huge', is_default: not meson.is_subproject())

if sanitized
  test('real time', python, args: ['-c', 'print("skipped: the sanitizer owns malloc"); exit(77)'])
else
  real_time_test = executable(
    'real-time-test',
    'promises/real_time_test.cc',
    'promises/watch.cc',
    dependencies: [test_deps, model_dep, dependency('dl')],
    override_options: test_options,
    export_dynamic: true,
  )
  test('real time', real_time_test, timeout: 300)
endif

subdir('plugin')

if get_option('fuzz')
  subdir('fuzz')
endif
