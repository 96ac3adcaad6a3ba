c_api_sources = files(
  'c_api/audio_model.cc',
  'c_api/binding.cc',
  'c_api/conv.cc',
  'c_api/elementwise.cc',
  'c_api/enums.cc',
  'c_api/formula.cc',
  'c_api/layers.cc',
  'c_api/plan.cc',
  'c_api/pool.cc',
  'c_api/recurrent.cc',
  'c_api/rows.cc',
)
lib_sources = c_api_sources + files(
  'ops/activations.cc',
  'ops/cell_layers.cc',
  'ops/cells.cc',
  'ops/conv.cc',
  'ops/conv_cost.cc',
  'ops/conv_geometry.cc',
  'ops/conv_product.cc',
  'ops/conv_schedule.cc',
  'ops/convolver.cc',
  'ops/copier.cc',
  'ops/crf.cc',
  'ops/crf_layer.cc',
  'ops/dense.cc',
  'ops/dense_layer.cc',
  'ops/elementwise.cc',
  'ops/embedding_bag.cc',
  'ops/embedding_bag_layer.cc',
  'ops/formula.cc',
  'ops/formula_builder.cc',
  'ops/formula_layer.cc',
  'ops/formula_schedule.cc',
  'ops/matmul.cc',
  'ops/matmul_layer.cc',
  'ops/normalize_layers.cc',
  'ops/packing.cc',
  'ops/pool.cc',
  'ops/pool_geometry.cc',
  'ops/pool_layer.cc',
  'ops/pool_scalar.cc',
  'ops/pool_schedule.cc',
  'ops/product.cc',
  'ops/product_depth.cc',
  'ops/product_desc.cc',
  'ops/recurrent.cc',
  'ops/recurrent_layer.cc',
  'ops/recurrent_pass.cc',
  'ops/recurrent_stack.cc',
  'ops/recurrent_weights.cc',
  'ops/reduction_layers.cc',
  'ops/reorder.cc',
  'ops/reorder_layer.cc',
  'ops/rows.cc',
  'ops/scale_layers.cc',
  'ops/streaming_conv.cc',
  'ops/streaming_conv_layer.cc',
  'ops/trace.cc',
  'ops/training.cc',
  'ops/training_layers.cc',
  'runtime/aligned_buffer.cc',
  'runtime/backend_rules.cc',
  'runtime/buffers.cc',
  'runtime/caches.cc',
  'runtime/cpu.cc',
  'runtime/errors.cc',
  'runtime/kernel_cache.cc',
  'runtime/planner.cc',
  'runtime/settings.cc',
  'runtime/validation.cc',
)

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

# The files of each group share most of their templates, and compile five times as fast as one unit.
unity_groups = {}
if has_models
  unity_groups += {'onnx': files(
    'formats/onnx/context.cc',
    'formats/onnx/data_types.cc',
    'formats/onnx/external_data.cc',
    'formats/onnx/files.cc',
    'formats/onnx/formulas.cc',
    'formats/onnx/fourier.cc',
    'formats/onnx/layers.cc',
    'formats/onnx/load_time.cc',
    'formats/onnx/moving.cc',
    'formats/onnx/node.cc',
    'formats/onnx/normalizing.cc',
    'formats/onnx/operators.cc',
    'formats/onnx/proto.cc',
    'formats/onnx/recurrent.cc',
    'formats/onnx/reductions.cc',
    'formats/onnx/resize.cc',
    'formats/onnx/scope.cc',
    'formats/onnx/signal.cc',
    'formats/onnx/summary.cc',
    'formats/onnx/translator.cc',
    'formats/onnx/wrong_files.cc',
  )}
  unity_groups += {'tensors': files(
    'graph/tensors/access.cc',
    'graph/tensors/arena.cc',
    'graph/tensors/builder.cc',
    'graph/tensors/builder_conv.cc',
    'graph/tensors/builder_layers.cc',
    'graph/tensors/builder_moves.cc',
    'graph/tensors/expression.cc',
    'graph/tensors/find_norms.cc',
    'graph/tensors/fit_constants.cc',
    'graph/tensors/fold_scales.cc',
    'graph/tensors/folding.cc',
    'graph/tensors/formula_jobs.cc',
    'graph/tensors/fuse_epilogues.cc',
    'graph/tensors/graph.cc',
    'graph/tensors/jobs.cc',
    'graph/tensors/lower_convolutions.cc',
    'graph/tensors/lower_layers.cc',
    'graph/tensors/lower_products.cc',
    'graph/tensors/lowering.cc',
    'graph/tensors/names.cc',
    'graph/tensors/network.cc',
    'graph/tensors/network_plan.cc',
    'graph/tensors/pieces.cc',
    'graph/tensors/ports.cc',
    'graph/tensors/product_jobs.cc',
    'graph/tensors/runner.cc',
    'graph/tensors/storing.cc',
    'graph/tensors/trim.cc',
    'graph/tensors/write_in_place.cc',
  )}
  lib_sources += hwy_model_sources + jit_model_sources + files(
    'c_api/network.cc',
    'formats/audio_files.cc',
    'formats/files.cc',
    'formats/guitarml.cc',
    'formats/json.cc',
    'formats/json_text.cc',
    'formats/nam.cc',
    'formats/nam_parts.cc',
    'formats/nam_wavenet.cc',
    'formats/rtneural.cc',
    'graph/arena.cc',
    'graph/audio_model.cc',
    'graph/builder.cc',
    'graph/drop_unused.cc',
    'graph/fusion.cc',
    'graph/lowering.cc',
    'graph/merge_products.cc',
    'graph/player.cc',
    'graph/player_plan.cc',
    'graph/split_views.cc',
    'graph/unroll_products.cc',
    'ops/copy_layers.cc',
    'ops/index_layers.cc',
    'ops/integer_layer.cc',
    'ops/signal_layer.cc',
    'ops/strided_product_layer.cc',
  )
else
  lib_sources += files('c_api/network_disabled.cc', 'graph/disabled.cc')
endif

public_includes = include_directories('include')
internal_includes = [public_includes, include_directories('.', '..')]

# These hold whatever a parent project asks for. Creation uses exceptions inside the library, the
# NaN rules need IEEE arithmetic, and fusing is left to the recipes so that backends agree.
lib_args = ['-DTURNPIKE_VERSION="@0@"'.format(meson.project_version())]
lib_args += cpp.get_supported_arguments('-fexceptions', '-fno-fast-math', '-ffp-contract=off')
if cpp.get_id() == 'gcc'
  # On Arm, GCC hoists a tile's loads before it assigns registers, and then spills the sums.
  lib_args += '-fno-schedule-insns'
  # Padding before jump targets, and cold parts with their own unwind tables, only add size.
  lib_args += ['-falign-jumps=1', '-fno-reorder-blocks-and-partition']
  # One "unique" symbol, from the standard library, would keep dlclose from unloading a plugin.
  lib_args += cpp.get_supported_arguments('-fno-gnu-unique')
endif
if get_option('default_library') != 'static'
  lib_args += '-DTURNPIKE_BUILDING_SHARED'
endif
lib_options = ['cpp_std=c++20', 'cpp_eh=default']
if get_option('b_sanitize') in ['none', '']
  lib_options += 'optimization=2'
else
  # With a check on every access, fully inlined kernels take ten times as long to compile.
  lib_options += 'optimization=1'
  lib_args += ['-DTURNPIKE_NO_FORCED_INLINE'] + cpp.get_supported_arguments('-fno-inline-functions')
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
foreach name, sources : unity_groups
  unity_objects += static_library(
    'turnpike-' + name,
    sources,
    kwargs: compilation,
    override_options: lib_options + ['unity=on', 'unity_size=100'],
    pic: true,
    build_by_default: false,
  ).extract_all_objects(recursive: false)
endforeach

turnpike_lib = library(
  'turnpike',
  hwy_sources + jit_sources + lib_sources,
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
