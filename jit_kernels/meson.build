jit = get_option('jit').require(
  host_machine.cpu_family() == 'x86_64',
  error_message: 'the JIT needs x86-64',
)

xbyak_dep = dependency('', required: false)
if jit.allowed()
  # An optional dependency comes from its wrap only if the user forces that.
  xbyak_dep = dependency('xbyak', required: false, include_type: 'system')
  forced = 'xbyak' in get_option('force_fallback_for') or get_option('wrap_mode') == 'forcefallback'
  if not xbyak_dep.found() and not forced and cpp.has_header('xbyak/xbyak.h')
    # Some packages of xbyak have no pkg-config file.
    xbyak_dep = declare_dependency()
  elif not xbyak_dep.found()
    xbyak_dep = dependency('xbyak', required: jit, allow_fallback: true, include_type: 'system')
  endif
endif

if xbyak_dep.found()
  jit_sources = files(
    'emitter.cc',
    'emitter_lanes.cc',
    'emitter_math.cc',
    'emitter_memory.cc',
    'epilogue.cc',
    'executable.cc',
    'inspection.cc',
    'kernels.cc',
    'map.cc',
    'pool.cc',
    'pool_planes.cc',
    'product.cc',
    'product_folded.cc',
    'program.cc',
    'reduce.cc',
    'rows.cc',
    'sequence.cc',
    'taps.cc',
    'tile.cc',
  )
  jit_model_sources = files('signal.cc')
else
  jit_sources = files('disabled.cc')
  jit_model_sources = []
endif
summary('JIT', xbyak_dep.found(), bool_yn: true)
