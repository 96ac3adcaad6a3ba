if get_option('default_library') != 'static' or not has_models
  error('the Python package needs --default-library=static and -Dmodels=enabled')
endif

python = import('python').find_installation(pure: false)

# The interpreter's own pybind11 comes first: the system's may be too old for that interpreter.
asked = run_command(python, '-c', 'import pybind11; print(pybind11.get_include())', check: false)
if asked.returncode() == 0
  # include_directories() would refuse a virtual environment that lies inside the checkout.
  pybind11_dep = declare_dependency(compile_args: '-I' + asked.stdout().strip()).as_system()
else
  pybind11_dep = dependency('pybind11', version: '>=2.10', include_type: 'system')
endif

# Another module in the process may hold another release of the library.
module_exports = meson.current_source_dir() / 'exports.map'
python.extension_module(
  '_native',
  'native/module.cc',
  dependencies: [turnpike_dep, pybind11_dep, python.dependency().as_system()],
  link_args: cpp.get_supported_link_arguments('-Wl,--version-script=' + module_exports, '-Wl,--gc-sections'),
  link_depends: module_exports,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'],
  install: true,
  subdir: 'turnpike',
)

python.install_sources(
  'turnpike/__init__.py',
  'turnpike/_arrays.py',
  'turnpike/_audio_model.py',
  'turnpike/_conv.py',
  'turnpike/_dense.py',
  'turnpike/_errors.py',
  'turnpike/_files.py',
  'turnpike/_info.py',
  'turnpike/_native.pyi',
  'turnpike/_network.py',
  'turnpike/_options.py',
  'turnpike/_plan.py',
  'turnpike/_pool.py',
  'turnpike/_recurrent.py',
  'turnpike/_recurrent_weights.py',
  'turnpike/_windows.py',
  'turnpike/py.typed',
  subdir: 'turnpike',
)
