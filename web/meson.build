web_files = custom_target(
  'web_files', output: 'files.c', capture: true, command: [find_program('embed'), '@INPUT@'],
  input: [
    'index.html', 'icon.svg', 'style.css', 'main.js', 'dom.js', 'format.js', 'parts.js',
    'overview.js', 'map.js', 'node.js', 'history.js', 'odd.js', 'report.js',
  ],
)
