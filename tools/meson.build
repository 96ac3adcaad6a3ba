wanted = extras['tools'].require(has_models, error_message: 'the command needs the feature models')
wanted = wanted.require(host_machine.system() != 'windows', error_message: 'the command needs POSIX')

tool_deps = [turnpike_dep, json_dep]
foreach name : ['sndfile', 'soxr', 'CLI11']
  tool_deps += dependency(name, required: wanted, include_type: 'system')
  if not tool_deps[-1].found()
    subdir_done()
  endif
endforeach

turnpike_command = executable(
  'turnpike',
  '../examples/safetensors.cc',
  'audio_reader.cc',
  'audio_writer.cc',
  'bench.cc',
  'info.cc',
  'main.cc',
  'model_file.cc',
  'network_info.cc',
  'network_options.cc',
  'network_run.cc',
  'pending_file.cc',
  'player.cc',
  'progress.cc',
  'resampler.cc',
  'run.cc',
  'tensor_writer.cc',
  'text.cc',
  'timing.cc',
  'workloads.cc',
  include_directories: '../examples',
  dependencies: tool_deps,
  # The time goes into the libraries, and CLI11 and JSON are slow to optimise. As one unit, the
  # files compile what they share only once.
  override_options: ['cpp_std=c++20', 'cpp_eh=default', 'optimization=1', 'unity=on', 'unity_size=100'],
  install: not meson.is_subproject(),
  install_rpath: get_option('prefix') / get_option('libdir'),
)
