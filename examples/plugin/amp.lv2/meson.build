# This folder of the build is the plugin's bundle.
plugin = shared_module(
  'amp',
  'amp.cc',
  name_prefix: '',
  dependencies: [turnpike_dep, lv2_dep],
  gnu_symbol_visibility: 'inlineshidden',
  override_options: cpp20,
)
plugin_bundle = meson.current_build_dir()
configure_file(
  input: 'manifest.ttl.in',
  output: 'manifest.ttl',
  configuration: {'BINARY': fs.name(plugin.full_path())},
)
configure_file(input: '../../models/clipper.nam', output: 'model.nam', copy: true)
