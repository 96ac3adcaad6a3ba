jit = get_option('jit').require(
  host_machine.cpu_family() == 'x86_64',
  error_message: 'the JIT needs x86-64',
)
# Whether generated code may run there is up to the host program: see docs/building.md.
jit = jit.disable_auto_if(host_machine.system() == 'darwin')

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

summary('JIT', xbyak_dep.found(), bool_yn: true)
