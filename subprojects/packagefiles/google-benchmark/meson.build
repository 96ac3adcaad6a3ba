project('google-benchmark', 'cpp', version: '1.8.4', license: 'Apache-2.0')

benchmark_lib = static_library(
  'benchmark',
  'src/benchmark.cc',
  'src/benchmark_api_internal.cc',
  'src/benchmark_name.cc',
  'src/benchmark_register.cc',
  'src/benchmark_runner.cc',
  'src/check.cc',
  'src/colorprint.cc',
  'src/commandlineflags.cc',
  'src/complexity.cc',
  'src/console_reporter.cc',
  'src/counter.cc',
  'src/csv_reporter.cc',
  'src/json_reporter.cc',
  'src/perf_counters.cc',
  'src/reporter.cc',
  'src/statistics.cc',
  'src/string_util.cc',
  'src/sysinfo.cc',
  'src/timers.cc',
  include_directories: 'include',
  cpp_args: ['-DBENCHMARK_STATIC_DEFINE', '-DHAVE_STD_REGEX', '-DNDEBUG', '-DBENCHMARK_VERSION="v1.8.4"'],
  dependencies: dependency('threads'),
  override_options: ['werror=false', 'warning_level=0'],
  build_by_default: false,
)

benchmark_dep = declare_dependency(
  link_with: benchmark_lib,
  compile_args: '-DBENCHMARK_STATIC_DEFINE',
  include_directories: include_directories('include', is_system: true),
  dependencies: dependency('threads'),
)
