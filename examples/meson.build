demo = executable('demo', 'demo.cc', dependencies: turnpike_dep, override_options: cpp20)
amp = executable('amp', 'amp.cc', dependencies: turnpike_dep, override_options: cpp20)

sndfile_dep = dependency('sndfile', required: extras['examples'])
if sndfile_dep.found() and model_dep.found()
  audio_dep = declare_dependency(
    link_with: static_library('audio', '../tools/audio_reader.cc', dependencies: sndfile_dep, override_options: cpp20),
    include_directories: '../tools',
    dependencies: sndfile_dep,
  )
  vad = executable('vad', 'vad.cc', dependencies: [model_dep, audio_dep], override_options: cpp20)
  denoise = executable('denoise', 'denoise.cc', dependencies: [turnpike_dep, audio_dep], override_options: cpp20)
endif

lv2_dep = dependency('lv2', version: '>=1.18', required: false, method: 'pkg-config', include_type: 'system')
if lv2_dep.found() and has_models
  subdir('plugin/amp.lv2')
endif
