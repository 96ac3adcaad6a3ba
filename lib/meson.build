models = get_option('models')
json_dep = dependency('', required: false)
protozero_dep = dependency('', required: false)
if models.allowed()
  # A cross build's pkg-config does not see packages that are only headers.
  json_wanted = {'version': '>=3.10', 'include_type': 'system'}
  json_dep = dependency('nlohmann_json', required: false, kwargs: json_wanted)
  forced = 'nlohmann_json' in get_option('force_fallback_for') or get_option('wrap_mode') == 'forcefallback'
  if not json_dep.found() and not forced and cpp.has_header('nlohmann/json.hpp')
    json_dep = declare_dependency()
  elif not json_dep.found()
    json_dep = dependency('nlohmann_json', required: models, allow_fallback: true, kwargs: json_wanted)
  endif
  # Its packages have no pkg-config file.
  forced = 'protozero' in get_option('force_fallback_for') or get_option('wrap_mode') == 'forcefallback'
  if not forced and cpp.has_header('protozero/pbf_reader.hpp')
    protozero_dep = declare_dependency()
  else
    protozero_dep = dependency('protozero', required: models, allow_fallback: true, include_type: 'system')
  endif
endif
has_models = json_dep.found() and protozero_dep.found()
summary('Models', has_models, bool_yn: true)

lib_sources = lists['always'] + lists['c api'] + lists[xbyak_dep.found() ? 'jit' : 'no jit']
lib_sources += lists[has_models ? 'models' : 'no models']
if has_models and xbyak_dep.found()
  lib_sources += lists['models and jit']
endif
unity_groups = has_models ? ['onnx', 'tensors'] : []
c_api_sources = files(lists['c api'])

public_includes = include_directories('include')
internal_includes = [public_includes, include_directories('.', '..')]

lib_args = ['-DTURNPIKE_VERSION="@0@"'.format(meson.project_version())]
lib_args += lists[cpp.get_argument_syntax() == 'msvc' ? 'msvc flags' : 'gcc or clang flags']
if cpp.get_id() == 'gcc'
  lib_args += cpp.get_supported_arguments(lists['gcc flags'])
elif cpp.get_id() == 'clang'
  lib_args += lists['clang flags']
endif
if get_option('default_library') != 'static'
  lib_args += '-DTURNPIKE_BUILDING_SHARED'
endif
lib_options = ['cpp_std=c++20', 'cpp_eh=default']
if get_option('b_sanitize') in ['none', '']
  lib_options += 'optimization=2'
else
  lib_options += 'optimization=1'
  lib_args += cpp.get_supported_arguments(lists['sanitizer flags'])
endif

# The standard library's templates have default visibility of their own.
export_list = meson.current_source_dir() / 'exports.map'
link_args = []
if host_machine.system() != 'windows'
  # Binding at load time keeps the dynamic linker out of the first run.
  link_args = cpp.get_supported_link_arguments('-Wl,--version-script=' + export_list, '-Wl,-z,now')
  # The linker drops the functions that nothing calls, such as those that serve only models.
  lib_args += cpp.get_supported_arguments('-ffunction-sections')
  link_args += cpp.get_supported_link_arguments('-Wl,--gc-sections')
endif

compilation = {
  'include_directories': internal_includes,
  'implicit_include_directories': false,
  'dependencies': [highway_dep, xbyak_dep, json_dep, protozero_dep],
  'cpp_args': lib_args,
  'gnu_symbol_visibility': 'inlineshidden',
}
unity_objects = []
foreach name : unity_groups
  unity_objects += static_library(
    'turnpike-' + name,
    lists[name],
    kwargs: compilation,
    override_options: lib_options + ['unity=on', 'unity_size=100'],
    pic: true,
    build_by_default: false,
  ).extract_all_objects(recursive: false)
endforeach

turnpike_lib = library(
  'turnpike',
  lib_sources,
  objects: unity_objects,
  kwargs: compilation,
  link_args: link_args,
  link_depends: export_list,
  override_options: lib_options + ['unity=off'],
  version: meson.project_version(),
  soversion: '0',
  install: not is_embedded or get_option('default_library') != 'static',
)

turnpike_dep = declare_dependency(link_with: turnpike_lib, include_directories: public_includes)
meson.override_dependency('turnpike', turnpike_dep)

if is_embedded
  subdir_done()
endif

install_subdir('include/turnpike', install_dir: get_option('includedir'))

# A C program that links the static library needs the C++ runtime too.
runtime_libs = []
if cpp.get_argument_syntax() == 'gcc'
  uses_libcxx = cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != ''
  runtime_libs = [uses_libcxx ? '-lc++' : '-lstdc++', '-lm']
endif
is_static = get_option('default_library') == 'static'
import('pkgconfig').generate(
  name: 'Turnpike',
  filebase: 'turnpike',
  description: 'Neural-network kernels for CPUs',
  libraries: ['-L${libdir}', '-lturnpike'] + (is_static ? runtime_libs : []),
  libraries_private: runtime_libs,
)

# The CMake package finds its files from where it lies, so an installation can be moved, unless a
# folder is outside the prefix. Joining with an absolute path gives that path.
libdir_parts = get_option('libdir').split('/')
if fs.is_absolute(get_option('libdir')) or '..' in libdir_parts
  to_prefix = get_option('prefix')
else
  to_prefix = '../..'
  foreach part : libdir_parts
    if part not in ['', '.']
      to_prefix = to_prefix / '..'
    endif
  endforeach
endif
cmake_values = {
  'version': meson.project_version(),
  'includedir': to_prefix / get_option('includedir'),
  'runtime_libs': is_static ? ';'.join(runtime_libs) : '',
  'pointer_size': cpp.sizeof('void*'),
}
foreach name : ['turnpike-config.cmake', 'turnpike-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    install_dir: get_option('libdir') / 'cmake/turnpike',
  )
endforeach
