project(
  'turnpike',
  'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')

# The sections of lib/build_lists.txt, by name.
lists = {}
foreach line : fs.read('lib/build_lists.txt').split('\n')
  entry = line.strip()
  if entry.startswith('[')
    section = entry.substring(1, -1)
    lists += {section: []}
  elif entry != '' and not entry.startswith('#')
    lists += {section: lists[section] + entry}
  endif
endforeach

if host_machine.cpu_family() == 'arm'
  add_project_arguments(cpp.get_supported_arguments('-Wno-psabi'), language: 'cpp')
elif host_machine.cpu_family() == 'x86'
  sse_math = cpp.get_argument_syntax() == 'gcc' ? lists['32-bit x86 flags'] : []
  add_project_arguments(sse_math, language: 'cpp')
endif

# As a part of another project or of the Python package, only the library is built, unless more is
# asked for.
is_embedded = meson.is_subproject() or get_option('python')
extras = {}
foreach name : ['tests', 'bench', 'examples', 'tools']
  extras += {name: get_option(name).disable_auto_if(is_embedded)}
endforeach

subdir('hwy_kernels')
subdir('jit_kernels')
subdir('lib')
if get_option('python')
  subdir('python')
endif

if extras['tests'].allowed() or extras['examples'].allowed() or extras['bench'].allowed()
  subdir('tests/support')
endif
foreach name : ['tools', 'examples', 'tests', 'bench']
  if extras[name].allowed()
    subdir(name)
  endif
endforeach
