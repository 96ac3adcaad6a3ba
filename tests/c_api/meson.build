test('c header', python, args: [files('header_test.py'), meson.project_source_root()])
old_program = files('old_program_test.c')
test(
  'old c program',
  executable('old-program-test', old_program, dependencies: turnpike_dep, override_options: 'c_std=c99'),
)

test(
  'c audio model',
  executable('c-audio-model-test', 'audio_model_test.c', dependencies: turnpike_dep, override_options: 'c_std=c99'),
  args: has_models ? meson.current_build_dir() / 'made' : '--without-models',
)
test(
  'c network',
  executable('c-network-test', 'network_test.c', dependencies: turnpike_dep, override_options: 'c_std=c99'),
  args: has_models ? [onnx_files[0], onnx_files[1], onnx_files[2]] : '--without-models',
)

if cpp.get_argument_syntax() != 'gcc'
  subdir_done()
endif

# The C API of a later release, in which every struct is longer than the callers' below. Its header
# comes first, and the include guard then keeps today's out.
grown_header = configure_file(
  input: '../../lib/include/turnpike/turnpike_c.h',
  output: 'grown_turnpike_c.h',
  command: [python, files('grow_header.py'), '@INPUT@'],
  capture: true,
)
grown_args = ['-include', meson.current_build_dir() / fs.name(grown_header), '-Wno-missing-field-initializers']
grown_dep = declare_dependency(
  link_whole: static_library(
    'grown-c-api',
    c_api_sources,
    '../../lib/runtime/errors.cc',
    cpp_args: grown_args,
    include_directories: internal_includes,
    override_options: cpp20 + ['optimization=0', 'unity=on', 'unity_size=100'],
  ),
  dependencies: [turnpike_dep, cpp.find_library('m', required: false)],
)
foreach name, source : {'c api': files('../c_api_test.c'), 'old c program': old_program}
  program = executable(name.replace(' ', '-') + '-grown', source, dependencies: grown_dep, override_options: 'c_std=c99')
  test(name + ', grown structs', program)
endforeach
appended_field_test = executable(
  'appended-field-test',
  'appended_field_test.cc',
  cpp_args: grown_args,
  include_directories: internal_includes,
  dependencies: grown_dep,
  override_options: test_options,
)
test('appended field', appended_field_test)
