# Seeded, short runs. scripts/fuzz makes long ones.
descriptors = executable(
  'descriptors',
  'conv.cc',
  'formula.cc',
  'layers.cc',
  'main.cc',
  '../support/capped_new.cc',
  '../support/guarded.cc',
  link_args: '-fsanitize=fuzzer',
  dependencies: support_dep,
  override_options: test_options,
)
# With so much code, the entropic schedule would take most of the time.
fuzz_args = ['-seed=1', '-len_control=0', '-entropic=0']
test('fuzz descriptors', descriptors, args: fuzz_args + ['-runs=10000', '-max_len=256'], timeout: 600)

foreach name, runs : has_models ? {'json': 600, 'onnx': 3000} : {}
  fuzzer = executable(
    name,
    name + '_models.cc',
    name == 'onnx' ? '../support/capped_new.cc' : [],
    objects: library_objects,
    include_directories: internal_includes,
    link_args: '-fsanitize=fuzzer',
    dependencies: [test_deps, model_dep],
    override_options: test_options,
  )
  test('fuzz ' + name, fuzzer, args: fuzz_args + ['-runs=@0@'.format(runs), '-max_len=16384'], timeout: 600)
endforeach
