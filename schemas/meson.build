# Listed among a target's sources, the generated headers are made before any of its objects.
protoc = find_program('protoc')
schema_sources = []
schema_headers = []
foreach name : ['om_aicpu', 'om_graph', 'om_task', 'omc_notes']
  schema_sources += custom_target(name,
    input: name + '.proto',
    output: [name + '.pb.cc', name + '.pb.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'])
  schema_headers += schema_sources[-1][1]
endforeach

install_subdir('.', install_dir: get_option('datadir') / 'omc/schemas', strip_directory: true, exclude_files: 'meson.build')
