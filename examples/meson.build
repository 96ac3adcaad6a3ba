demo = executable('demo', 'demo.cc', dependencies: turnpike_dep, override_options: cpp20)
amp = executable('amp', 'amp.cc', dependencies: turnpike_dep, override_options: cpp20)

sndfile_dep = dependency('sndfile', required: extras['examples'])
if sndfile_dep.found() and model_dep.found()
  vad = executable(
    'vad',
    '../tools/audio_reader.cc',
    'vad.cc',
    include_directories: '../tools',
    dependencies: [model_dep, sndfile_dep],
    override_options: cpp20,
  )
endif
