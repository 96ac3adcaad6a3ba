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

suites = ['accuracy', 'cells', 'crf', 'dense', 'elementwise', 'pool', 'recurrent', 'rows', 'training']
unit_sources = files('main.cc', 'support/guarded.cc')
foreach suite : suites
  unit_sources += files('ops' / suite + '_test.cc')
endforeach
unit_tests = executable('unit-tests', unit_sources, dependencies: test_deps, override_options: test_options)
foreach suite : suites
  test(suite, unit_tests, args: '--test-suite=' + suite, suite: 'unit', timeout: 900)
endforeach

check_cases = executable(
  'check-cases',
  'cases/case.cc',
  'cases/check_cases.cc',
  'cases/elementwise_cases.cc',
  'cases/pool_cases.cc',
  'cases/recurrent_cases.cc',
  'cases/rows_cases.cc',
  dependencies: [support_dep, model_dep],
  override_options: test_options,
)
