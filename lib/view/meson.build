# The page is one file, so its style and scripts go into it here. fs.read() makes editing them rebuild.
page_script = ''
foreach name : [
  'text', 'model', 'interval', 'state', 'surface', 'axis', 'arrows', 'lanes', 'memory', 'live', 'widgets', 'summary',
  'details', 'search', 'address', 'main',
]
  page_script += fs.read('page' / name + '.js')
endforeach
page_halves = fs.read('page/page.html').replace('/* style */', fs.read('page/page.css')).replace(
  '/* script */', page_script).split('"data goes here"')

lib_sources += files(
  'answers_json.cpp',
  'model_json.cpp',
  'page.cpp',
  'rows.cpp',
)
lib_sources += configure_file(
  input: 'frame.cpp.in',
  output: 'frame.cpp',
  configuration: {'BEFORE_DATA': page_halves[0], 'AFTER_DATA': page_halves[1]})
