# A parent's highway.wrap takes the place of ours, and may provide Highway under either name. Asking
# for both in one call would tie the parent's later lookups of `hwy` to what is found here.
highway_wanted = {'version': '>=1.0.3', 'include_type': 'system'}
highway = dependency('libhwy', required: false, allow_fallback: true, kwargs: highway_wanted)
if not highway.found()
  highway = dependency('hwy', required: false, allow_fallback: true, kwargs: highway_wanted)
endif
if not highway.found()
  highway = dependency('libhwy', fallback: ['highway', 'hwy_dep'], kwargs: highway_wanted)
endif
# The kernels use Highway's headers only, so nothing of it is linked.
highway_dep = highway.partial_dependency(compile_args: true, includes: true)

# Meson's compiler checks do not get a subproject's include folders, so our wrap names its own.
# targets.cc reports lost SIMD too, in every build.
highway_args = []
if highway.type_name() == 'internal'
  highway_args = ['-I' + highway.get_variable(internal: 'includedir', default_value: '')]
endif
if highway_args == ['-I']
  simd = 'not known yet; the compiler will say if there is none'
else
  compiled = []
  targets = {'sse4': 'HWY_SSE4', 'avx2': 'HWY_AVX2', 'avx512': 'HWY_AVX3', 'neon': 'TURNPIKE_HWY_NEON'}
  foreach isa, target : targets
    if cpp.compiles(
      '#include "configuration.h"\nchar compiled[(HWY_TARGETS & @0@) ? 1 : -1];'.format(target),
      args: highway_args,
      dependencies: highway_dep,
      include_directories: include_directories('.'),
    )
      compiled += isa
    endif
  endforeach
  simd = compiled == [] ? 'none, so Turnpike will be slow (see docs/building.md)' : ', '.join(compiled)
endif
summary('SIMD', simd)
